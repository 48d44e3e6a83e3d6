import { commands, Disposable, l10n } from 'vscode'
import { Problem } from '../errors.ts'
import { report } from './notify.ts'

type Handler = (...args: never[]) => unknown

/** Registers each handler as `dshRewind.<name>`. This is the one place where a failure reaches the user. */
export function registerCommands(handlers: Record<string, Handler>): Disposable {
  return Disposable.from(
    ...Object.entries(handlers).map(([name, handler]) =>
      commands.registerCommand(`dshRewind.${name}`, async (...args: never[]) => {
        try {
          await handler(...args)
        } catch (error) {
          report(error)
        }
      }),
    ),
  )
}

/** For a command that needs its row. The editor gives none when the row was being redrawn. */
export function onRow<Row>(handler: (row: Row) => unknown): (row?: Row) => unknown {
  return (row) => {
    if (!row) throw new Problem(l10n.t('The view was refreshing just then. Try again.'))
    return handler(row)
  }
}

/** The context keys that the manifest's `when` clauses read, each as `dshRewind.<key>`. */
interface ContextKeys {
  setup: string
  previewing: boolean
  previewBusy: boolean
  previewExact: boolean
}

export function setContext<K extends keyof ContextKeys>(key: K, value: ContextKeys[K]): Thenable<unknown> {
  return commands.executeCommand('setContext', `dshRewind.${key}`, value)
}
