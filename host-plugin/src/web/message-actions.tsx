import { Tooltip } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useEffect, useRef, useState } from 'react'
import { createPortal } from 'react-dom'
import { type PageView, type Try, tryText } from '../protocol/index.ts'
import { useApp, usePageView, useWords } from './app.ts'
import { Icon, type IconName } from './parts.tsx'
import { type ChatNode, GOAL_KIND, paneOf, type SessionProps, useChat } from './shell.ts'

/** The kinds of row that the user wrote. */
const KINDS = ['user', 'steering', GOAL_KIND]
const ROWS = KINDS.map((kind) => `[data-chat-flow-kind="${kind}"]`).join()

function Action({
  icon,
  label,
  onClick,
}: {
  icon: IconName
  label: string
  onClick: (() => void) | undefined
}): ReactNode {
  return (
    <Tooltip label={label} side="bottom">
      <button type="button" className="rewind-action" aria-label={label} disabled={!onClick} onClick={onClick}>
        <Icon name={icon} />
      </button>
    </Tooltip>
  )
}

function Tries({ sessionId, place }: { sessionId: string; place: Try }): ReactNode {
  const app = useApp()
  const t = useWords()
  const toBranch = (branchId: string | undefined) =>
    branchId === undefined ? undefined : () => app.preview(sessionId, { kind: 'switch', branchId })
  return (
    <span className="rewind-tries">
      <Action icon="previous" label={t('previousTry')} onClick={toBranch(place.previous)} />
      <span title={tryText(t.locale, place)}>{`${place.number}/${place.of}`}</span>
      <Action icon="next" label={t('nextTry')} onClick={toBranch(place.next)} />
    </span>
  )
}

function Actions({
  sessionId,
  node,
  view,
}: {
  sessionId: string
  node: ChatNode
  view: PageView | undefined
}): ReactNode {
  const app = useApp()
  const t = useWords()
  const messageId =
    node.kind === GOAL_KIND ? view?.commands.find(({ commandId }) => commandId === node.id)?.messageId : node.id
  if (messageId === undefined) return null
  const place = view?.tries.find((each) => each.messageId === messageId)
  return (
    <span className="rewind-actions">
      <Action
        icon="steps"
        label={t('stepsTitle')}
        onClick={() => app.dialog.set({ kind: 'steps', sessionId, messageId })}
      />
      <Action
        icon="recall"
        label={t('recallTitle')}
        onClick={() => app.preview(sessionId, { kind: 'recall', messageId })}
      />
      {place && <Tries sessionId={sessionId} place={place} />}
    </span>
  )
}

/** By the key of each message's row: the element that holds its last button, Copy, or else the row itself. */
function placesIn(pane: Element): Map<string, Element> {
  return new Map(
    [...pane.querySelectorAll<HTMLElement>(ROWS)].map((row) => {
      const buttons = row.querySelectorAll('button:not(.rewind-action)')
      return [row.dataset.chatNodeKey ?? row.dataset.chatFlowKey ?? '', [...buttons].at(-1)?.parentElement ?? row]
    }),
  )
}

/**
 * Adds the buttons to each of the user's messages. Those have no slot for actions, and from 0.2.1 on their renderer
 * cannot be wrapped, so the buttons are drawn into the rows that DSH has drawn.
 */
export function MessageActions(props: SessionProps): ReactNode {
  const { sessionId } = props
  const { features } = useApp()
  const { view } = usePageView(sessionId)
  const order = useChat(props, (chat) => chat.order)
  const nodes = useChat(props, (chat) => chat.nodes)
  const anchor = useRef<HTMLSpanElement>(null)
  const [places, setPlaces] = useState(new Map<string, Element>())
  useEffect(() => {
    const pane = paneOf(anchor.current)
    const look = (): void => {
      const found = placesIn(pane)
      setPlaces((known) =>
        known.size === found.size && [...found].every(([key, place]) => known.get(key) === place) ? known : found,
      )
    }
    const observer = new MutationObserver(look)
    observer.observe(pane, { childList: true, subtree: true })
    look()
    return () => observer.disconnect()
  }, [])

  const portals = [...places].flatMap(([key, place]) => {
    const node = nodes.get(key)
    return node ? createPortal(<Actions sessionId={sessionId} node={node} view={view} />, place, key) : []
  })
  // Another tab of the session has no rows either, so rows that were found once count as found.
  const everFound = useRef(false)
  everFound.current ||= portals.length > 0
  const unfound = !everFound.current && order.some((key) => KINDS.includes(nodes.get(key)?.kind ?? ''))
  useEffect(() => (unfound ? features.needed('recall-button') : undefined), [features, unfound])
  return (
    <span ref={anchor} hidden>
      {!view?.readOnly && portals}
    </span>
  )
}
