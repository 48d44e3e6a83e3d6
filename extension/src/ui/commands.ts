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

const DOUBLE_CLICK_MS = 600

/**
 * For a button that goes away with its row. The next row then moves under the pointer, and the second click of a
 * double click would act on that one.
 */
export function ignoringDoubleClick<Args extends unknown[]>(handler: (...args: Args) => unknown) {
  let ignoreUntil = 0
  return async (...args: Args): Promise<void> => {
    if (Date.now() < ignoreUntil) return
    ignoreUntil = Number.POSITIVE_INFINITY
    try {
      await handler(...args)
    } finally {
      ignoreUntil = Date.now() + DOUBLE_CLICK_MS
    }
  }
}

/** The context keys that the manifest's `when` clauses read, each as `dshRewind.<key>`. */
interface ContextKeys {
  setup: string
  previewing: boolean
  previewBusy: boolean
  previewExact: boolean
  /** The active editor is the merge editor of a conflict. */
  resolving: boolean
  /** The active editor shows what a message or a step changed. */
  inAgentDiff: boolean
}

export function setContext<K extends keyof ContextKeys>(key: K, value: ContextKeys[K]): Thenable<unknown> {
  return commands.executeCommand('setContext', `dshRewind.${key}`, value)
}
