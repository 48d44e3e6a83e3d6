import { Modal } from '@deepseek-ai/dsh-client-ui-primitives'
import { type ReactNode, useLayoutEffect, useRef } from 'react'
import { useWords } from './app.ts'

const FOCUSABLE = ':is(button, input, select, [tabindex="0"]):not(:disabled)'

export function focusComposer(): void {
  document.querySelector<HTMLElement>('[data-composer-seat] :is(textarea, [contenteditable="true"])')?.focus()
}

/**
 * DSH's own dialog leaves the keyboard in the page behind it, where Enter sends the draft and Escape also closes
 * Settings. This keeps the keyboard in `body`'s dialog until the function that it returns is called.
 */
function holdInput(body: HTMLElement, close: () => void): () => void {
  const dialog = body.closest('[role="dialog"]') ?? body
  const opener = document.activeElement
  const behind = [...document.body.children].filter((each) => !each.contains(dialog) && !each.hasAttribute('inert'))
  for (const each of behind) each.toggleAttribute('inert', true)
  body.focus()

  const held = new AbortController()
  const first = { capture: true, signal: held.signal }
  const swallow = (event: Event): void => {
    event.preventDefault()
    event.stopPropagation()
  }
  const onKey = (event: KeyboardEvent): void => {
    if (event.key === 'Escape' && !event.isComposing) {
      swallow(event)
      close()
    } else if (event.key === 'Tab') {
      const stops = [...dialog.querySelectorAll<HTMLElement>(FOCUSABLE)]
      if (event.shiftKey) stops.reverse()
      if (dialog.contains(document.activeElement) && document.activeElement !== stops.at(-1)) return
      swallow(event)
      stops[0]?.focus()
    }
  }
  // The second half of a double click on whatever opened the dialog would land on its mask, or on one of its buttons.
  let clickedHere = false
  const onMouse = (event: MouseEvent): void => {
    if (event.type === 'mousedown' && event.detail === 1) clickedHere = true
    if (!clickedHere && event.detail > 1) swallow(event)
  }
  addEventListener('keydown', onKey, first)
  addEventListener('mousedown', onMouse, first)
  addEventListener('click', onMouse, first)

  return () => {
    held.abort()
    for (const each of behind) each.removeAttribute('inert')
    // React puts the focus back where it was once it has finished, and one dialog may give way to another.
    queueMicrotask(() => {
      if (opener instanceof HTMLElement && opener.closest('.rewind-settings')) opener.focus()
      else if (!document.querySelector('[role="dialog"][aria-modal="true"]')) focusComposer()
    })
  }
}

interface Props {
  readonly title: string
  readonly wide?: boolean
  readonly busy?: boolean
  readonly footer?: ReactNode
  readonly children: ReactNode
  onClose(): void
}

export function Dialog({ title, wide, busy, footer, children, onClose }: Props): ReactNode {
  const body = useRef<HTMLDivElement>(null)
  const close = useRef(onClose)
  close.current = onClose
  useLayoutEffect(() => (body.current ? holdInput(body.current, () => close.current()) : undefined), [])
  return (
    <Modal
      open
      onClose={onClose}
      title={title}
      closeLabel={useWords()('close')}
      className={wide ? 'rewind-dialog rewind-wide' : 'rewind-dialog'}
      contentClassName="rewind-dialog-content"
      footer={footer}
    >
      <div ref={body} tabIndex={-1} className="rewind-body" aria-busy={busy}>
        {children}
      </div>
    </Modal>
  )
}
