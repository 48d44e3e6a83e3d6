import type { ComponentType } from 'react'
import { type Locale, PACKAGE_NAME } from '../protocol/index.ts'
import { App, AppContext } from './app.ts'
import { Composer } from './composer.tsx'
import { Dialogs } from './dialog.tsx'
import { FOLD_KIND, FOLD_NODE, FoldRow } from './fold-row.tsx'
import { Host } from './host.ts'
import { followLinks } from './link.ts'
import { decorateCommand } from './picker.ts'
import { Quarantine } from './quarantine.tsx'
import { addRecallButtons, NODE_SLOT } from './recall-button.tsx'
import { Result } from './result.tsx'
import { feature, fill, type Observable, type Shell } from './shell.ts'
import { Store } from './store.ts'
import styles from './styles.css'
import { Transcript } from './transcript.tsx'
import { wordsIn } from './words.ts'

export const name: string = PACKAGE_NAME
/** DSH does not start its page while a plugin waits for a service, so each feature waits for its own. */
export const inject: string[] = []

const HEADER_SLOT = 'conversation.session.header.actions'

/** The page's language; the browser's, where the page has none. */
function localeOf(shell: Shell): Observable<Locale> {
  const changes = new Store(undefined)
  feature(shell, ['locale'], (scope) => {
    scope.effect(() => scope.locale.subscribe(() => changes.set(undefined)))
    changes.set(undefined)
  })
  return {
    subscribe: changes.subscribe,
    getSnapshot: () =>
      (shell.get('locale')?.getSnapshot().active ?? navigator.language).startsWith('zh') ? 'zh' : 'en',
  }
}

function addStyles(): () => void {
  const sheet = document.head.appendChild(document.createElement('style'))
  sheet.textContent = styles
  return () => sheet.remove()
}

function addParts(app: App): void {
  const { shell } = app
  const inApp =
    <Props extends object>(Part: ComponentType<Props>): ComponentType<Props> =>
    (props: Props) => (
      <AppContext.Provider value={app}>
        <Part {...props} />
      </AppContext.Provider>
    )
  const part = <Props extends object>(options: Parameters<typeof fill>[1], Part: ComponentType<Props>): void =>
    feature(shell, ['slots'], (scope) => fill(scope, options, inApp(Part)))

  part({ name: HEADER_SLOT, id: 'dsh-rewind-transcript' }, Transcript)
  part({ name: HEADER_SLOT, id: 'dsh-rewind-composer' }, Composer)
  part({ name: 'conversation.input.dock', id: 'dsh-rewind', order: -10 }, Result)
  part({ name: 'shell.overlay', id: 'dsh-rewind' }, Dialogs)
  part({ name: NODE_SLOT, key: FOLD_KIND }, FoldRow)
  const label = (): string => wordsIn(app.locale.getSnapshot())('quarantine')
  part({ name: 'settings.section', id: 'dsh-rewind-quarantine', order: 60, label }, Quarantine)
  for (const key of ['user', 'steering'] as const)
    feature(shell, ['slots'], ({ slots }) => addRecallButtons(slots, key, inApp))
}

function addHooks(app: App): void {
  const { shell } = app
  shell.on('connection/reset', () => app.refresh())

  feature(shell, ['conversationEvents'], (scope) => scope.effect(() => scope.conversationEvents.register(FOLD_NODE)))
  feature(shell, ['uiConversation'], (scope) => scope.effect(() => scope.uiConversation.events.register(FOLD_NODE)))

  feature(shell, ['commandUi'], async (scope) => {
    const { commandName } = await app.host.info()
    if (commandName) scope.effect(() => decorateCommand(app, scope.commandUi, commandName))
  })

  feature(shell, ['sessions'], ({ sessions, effect }) => {
    if (sessions.open) effect(() => followLinks(app, sessions, (id) => sessions.open?.(id)))
  })
  feature(shell, ['sessions', 'uiWorkspace'], ({ sessions, uiWorkspace, effect }) => {
    if (!sessions.open) effect(() => followLinks(app, sessions, (id) => uiWorkspace.openSession?.(id)))
  })
}

export function apply(shell: Shell): void {
  feature(shell, ['connection'], (scope) => {
    const app = new App(scope, new Host(scope.connection), localeOf(scope))
    scope.effect(addStyles)
    addParts(app)
    addHooks(app)
  })
}
