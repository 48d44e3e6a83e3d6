import { type ReactNode, useEffect, useLayoutEffect, useMemo, useRef } from 'react'
import { type LogRange, PAGE_PROJECTION, type PageRevision, type PageView, toRefusal } from '../protocol/index.ts'
import { useApp, usePageView } from './app.ts'
import { GOAL_KIND, paneOf, report, type SessionProps, useChat } from './shell.ts'
import { useStore } from './store.ts'

/** Fewer rows than this do not fill a window. */
const ENOUGH_ROWS = 20
const GOAL_ROWS = 6
const SCOPE = 'data-rewind-session'

export function useRevision({ useProjection }: SessionProps): PageRevision | undefined {
  return useProjection(PAGE_PROJECTION) as PageRevision | undefined
}

/** Keeps the app's view of the session current. */
function useFollowing(props: SessionProps): void {
  const { sessionId, useSession } = props
  const app = useApp()
  const epoch = useStore(app.epoch)
  const running = useSession((session) => session.running)
  // A `/goal` becomes a message as its first turn begins, a few rows later, and that changes no revision.
  const sinceGoal = useChat(props, ({ order, nodes }) =>
    order.slice(-GOAL_ROWS).some((key) => nodes.get(key)?.kind === GOAL_KIND) ? order.length : 0,
  )
  // Where DSH pushes no revision, the end of each turn stands in for one.
  const version = `${epoch}:${useRevision(props)?.changed ?? running}:${sinceGoal}`
  useEffect(() => {
    const store = app.viewOf(sessionId)
    const asking = new AbortController()
    void app.host
      .call('page', { sessionId }, asking.signal)
      .then(
        (view) => ({ view }),
        (error: unknown) => ({ view: store.getSnapshot().view, refusal: toRefusal(error) }),
      )
      .then((answer) => asking.signal.aborted || store.set(answer))
    return () => asking.abort()
  }, [app, sessionId, version])
  useEffect(() => () => app.viewOf(sessionId).set({}), [app, sessionId])
}

/** What to hide. Until the host has answered for the latest move, that is also all that the move may have taken. */
function spansOf(view: PageView | undefined, moved: number): LogRange[] {
  const known = view?.hidden ?? []
  return moved < (view?.length ?? 0) ? known : [...known, [view ? moved : 0, Number.POSITIVE_INFINITY]]
}

function rulesFor(sessionId: string, keys: readonly string[]): string {
  if (keys.length === 0) return ''
  const scope = `[${SCOPE}="${CSS.escape(sessionId)}"]`
  const matching = (attribute: string): string[] => keys.map((key) => `[${attribute}="${CSS.escape(key)}"]`)
  // A later DSH may draw one node as two rows, and gathers rows in groups, each under a heading.
  const parts = matching('data-chat-node-key')
  const emptyGroup = `[data-chat-group-key]:has(${parts}):not(:has([data-chat-node-key]:not(${parts})))`
  return [...matching('data-chat-flow-key'), ...parts, emptyGroup]
    .map((selector) => `${scope} ${selector}{display:none!important}`)
    .join('\n')
}

/** History comes in pages that count hidden messages, so a page may add nothing to see. */
function useBackfill(
  { sessionId, useSession }: SessionProps,
  ready: boolean,
  oldest: string | undefined,
  shown: number,
): void {
  const { shell } = useApp()
  const canLoad = useSession((session) => session.hasMore && !session.loadingOlder)
  const last = useRef<{ oldest: string | undefined; shown: number; asked: boolean }>()
  useEffect(() => {
    if (!ready || !canLoad) return
    const before = last.current
    const grew = before !== undefined && before.oldest !== oldest
    // A load that failed leaves the oldest row as it was, and is not tried again.
    const askedBefore = !grew && before?.asked === true
    const wanted = shown < ENOUGH_ROWS || (grew && before.shown === shown)
    last.current = { oldest, shown, asked: askedBefore || wanted }
    if (wanted && !askedBefore) shell.get('sessions')?.binding(sessionId)?.session.loadOlder().catch(report)
  }, [shell, sessionId, ready, canLoad, oldest, shown])
}

/** Hides the rows that are not part of the conversation. No call of DSH's can, so a style sheet does. */
export function Transcript(props: SessionProps): ReactNode {
  const { sessionId } = props
  useFollowing(props)
  const { view, refusal } = usePageView(sessionId)
  const revision = useRevision(props)
  const moved = refusal ? -1 : (revision?.moved ?? -1)
  const order = useChat(props, (chat) => chat.order)
  const nodes = useChat(props, (chat) => chat.nodes)
  const hidden = useMemo(() => {
    const spans = spansOf(view, moved)
    return order.filter((key) => {
      const seq = nodes.get(key)?.anchorSeq ?? -1
      return spans.some(([from, to]) => from <= seq && seq < to)
    })
  }, [order, nodes, view, moved])
  const settled = view !== undefined && moved < view.length && view.hidden.length > 0
  useBackfill(props, settled, order[0], order.length - hidden.length)

  // Keys repeat between sessions, so the rules hold for this session's pane alone.
  const sheet = useRef<HTMLStyleElement>(null)
  useLayoutEffect(() => {
    const root = paneOf(sheet.current)
    root.setAttribute(SCOPE, sessionId)
    return () => root.removeAttribute(SCOPE)
  }, [sessionId])
  return <style ref={sheet}>{useMemo(() => rulesFor(sessionId, hidden), [sessionId, hidden])}</style>
}
