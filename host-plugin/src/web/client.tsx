import type { ComponentType } from 'react'
import { type Locale, PACKAGE_NAME, type PageFeature } from '../protocol/index.ts'
import { App, AppContext } from './app.ts'
import { CommandRow } from './command-row.tsx'
import { Composer } from './composer.tsx'
import { Dialogs } from './dialogs.tsx'
import { Guard } from './features.ts'
import { FOLD_KIND, FOLD_NODE, FoldRow } from './fold-row.tsx'
import { Host } from './host.ts'
import { followLinks } from './link.ts'
import { MessageActions } from './message-actions.tsx'
import { decorateCommand } from './picker.ts'
import { Quarantine } from './quarantine.tsx'
import { Result } from './result.tsx'
import { fill, type Observable, type Shell, type SlotOptions, whenOffered } from './shell.ts'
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
  whenOffered(shell, ['locale'], (scope) => {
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

function addPart<Props extends object>(
  app: App,
  feature: PageFeature,
  options: SlotOptions,
  Part: ComponentType<Props>,
): void {
  const filled = app.features.needed(feature)
  const InApp = (props: Props) => (
    <AppContext.Provider value={app}>
      <Guard onLost={() => app.features.lost(feature)}>
        <Part {...props} />
      </Guard>
    </AppContext.Provider>
  )
  whenOffered(app.shell, ['slots'], (scope) => fill(scope, options, InApp, filled))
}

function addParts(app: App): void {
  addPart(app, 'hiding-recalled-rows', { name: HEADER_SLOT, id: 'dsh-rewind-transcript' }, Transcript)
  addPart(app, 'text-in-composer', { name: HEADER_SLOT, id: 'dsh-rewind-composer' }, Composer)
  addPart(app, 'recall-button', { name: HEADER_SLOT, id: 'dsh-rewind-actions' }, MessageActions)
  addPart(app, 'result-bar', { name: 'conversation.input.dock', id: 'dsh-rewind', order: -10 }, Result)
  addPart(app, 'preview-dialog', { name: 'shell.overlay', id: 'dsh-rewind' }, Dialogs)
  addPart(app, 'fold-rows', { name: 'conversation.chat.node', key: FOLD_KIND }, FoldRow)
  const label = (): string => wordsIn(app.locale.getSnapshot())('quarantine')
  addPart(
    app,
    'quarantine-settings',
    { name: 'settings.section', id: 'dsh-rewind-quarantine', order: 60, label },
    Quarantine,
  )
}

/** Fold rows and links each have one service on 0.1.0 and another on later releases. */
function addHooks(app: App): void {
  const { shell, features } = app
  const [folds, links] = [features.needed('fold-rows'), features.needed('session-links')]
  whenOffered(shell, ['conversationEvents'], (scope) => {
    scope.effect(() => scope.conversationEvents.register(FOLD_NODE))
    folds()
  })
  whenOffered(shell, ['uiConversation'], (scope) => {
    scope.effect(() => scope.uiConversation.events.register(FOLD_NODE))
    folds()
  })
  whenOffered(shell, ['sessions'], ({ sessions, effect }) => {
    if (!sessions.open) return
    effect(() => followLinks(app, sessions, (id) => sessions.open?.(id)))
    links()
  })
  whenOffered(shell, ['sessions', 'uiWorkspace'], ({ sessions, uiWorkspace, effect }) => {
    if (sessions.open || !uiWorkspace.openSession) return
    effect(() => followLinks(app, sessions, (id) => uiWorkspace.openSession?.(id)))
    links()
  })
}

async function addCommand(app: App): Promise<void> {
  const { commandName } = await app.host.info()
  if (!commandName) return
  app.commandName.set(commandName)
  addPart(app, 'command-answers', { name: 'conversation.chat.commandview', key: commandName }, CommandRow)
  const decorated = app.features.needed('command-picker')
  whenOffered(app.shell, ['commandUi'], (scope) => {
    scope.effect(() => decorateCommand(app, scope.commandUi, commandName))
    decorated()
  })
}

/** Keeps the host told of this page's language and missing features. Of several windows, the one in use speaks last. */
function keepReporting({ host, locale, features, epoch }: App): () => void {
  let sending = Promise.resolve()
  let waiting = false
  const send = (): void => {
    if (waiting) return
    waiting = true
    // One at a time, or an older report could overtake a newer one. After a failure, the next connection sends another.
    sending = sending
      .then(() => {
        waiting = false
        return host.report({ locale: locale.getSnapshot(), missing: [...features.missing.getSnapshot()] })
      })
      .catch(() => {})
  }
  const subscriptions = [locale, features.missing, epoch].map((each) => each.subscribe(send))
  addEventListener('focus', send)
  send()
  return () => {
    for (const unsubscribe of subscriptions) unsubscribe()
    removeEventListener('focus', send)
  }
}

export function apply(shell: Shell): void {
  whenOffered(shell, ['connection'], (scope) => {
    const app = new App(scope, new Host(scope.connection), localeOf(scope))
    scope.effect(addStyles)
    scope.on('connection/reset', () => app.refresh())
    addParts(app)
    addHooks(app)
    scope.effect(() => keepReporting(app))
    return addCommand(app)
  })
}
