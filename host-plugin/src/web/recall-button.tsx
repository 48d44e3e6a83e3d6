import { Tooltip } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ComponentType, type ReactNode, useCallback, useState } from 'react'
import { createPortal } from 'react-dom'
import { useApp, usePageView, useWords } from './app.ts'
import { Icon } from './parts.tsx'
import { type NodeProps, report, type Services } from './shell.ts'

export const NODE_SLOT = 'conversation.chat.node'
/** The lowest wins, and two plugins on one number clash. */
const PRIORITY = -173

function RecallButton({ sessionId, node }: NodeProps): ReactNode {
  const app = useApp()
  const label = useWords()('recallTitle')
  if (usePageView(sessionId).view?.readOnly) return null
  return (
    <Tooltip label={label} side="bottom">
      <button
        type="button"
        className="rewind-action"
        aria-label={label}
        onClick={() => app.request.set({ sessionId, target: { kind: 'recall', messageId: node.id } })}
      >
        <Icon name="recall" />
      </button>
    </Tooltip>
  )
}

/** A user's message has no slot for actions, so the button joins the row that holds its last one, Copy. */
function withButton(Message: ComponentType<NodeProps>): ComponentType<NodeProps> {
  return function MessageWithRecall(props: NodeProps): ReactNode {
    const [actions, setActions] = useState<Element | null>(null)
    const findActions = useCallback((row: HTMLElement | null) => {
      setActions(row && ([...row.querySelectorAll('button')].at(-1)?.parentElement ?? row))
    }, [])
    return (
      <div ref={findActions}>
        <Message {...props} />
        {actions && createPortal(<RecallButton {...props} />, actions)}
      </div>
    )
  }
}

/** Draws the messages of one kind with the page's own renderer, once there is one, and adds the button. */
export function addRecallButtons(
  slots: Services['slots'],
  key: 'user' | 'steering',
  inApp: (part: ComponentType<NodeProps>) => ComponentType<NodeProps>,
): void {
  slots.inject(NODE_SLOT, () => {
    let remove: (() => void) | undefined
    const wrap = (): void => {
      if (remove) return
      const [renderer] = slots
        .entries(NODE_SLOT)
        .filter(({ options }) => options.key === key)
        .sort((a, b) => (a.options.priority ?? 0) - (b.options.priority ?? 0))
      // What such a renderer is given belongs to its own entry, so it would break inside another.
      if (!renderer || renderer.inject || renderer.children || renderer.store) return
      remove = () => {}
      try {
        const options = { name: NODE_SLOT, key, priority: PRIORITY, locale: renderer.locale }
        remove = slots.register(options, inApp(withButton(renderer.component)))
      } catch (error) {
        report(error)
      }
    }
    const unsubscribe = slots.subscribe(NODE_SLOT, wrap)
    wrap()
    return () => {
      unsubscribe()
      remove?.()
    }
  })
}
