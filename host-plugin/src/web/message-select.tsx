import { type ReactNode, useState } from 'react'
import { type MessageSummary, type Refusal, titleText } from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { useAnswer } from './store.ts'

interface Selection {
  /** Missing until the messages have been read. `number` is the command's. */
  readonly chosen?: MessageSummary & { readonly number: number }
  readonly refusal?: Refusal
  readonly select: ReactNode
}

/** A drop-down of a session's messages, which starts at `first` or else at the newest. */
export function useMessageSelect(sessionId: string, first: string | undefined, label: string): Selection {
  const { host } = useApp()
  const { locale } = useWords()
  const { value: view, refusal } = useAnswer(sessionId, (signal) => host.call('view', { sessionId }, signal))
  const [id, setId] = useState(first)
  const messages = view?.messages.map((message, index) => ({ ...message, number: index + 1 })) ?? []
  const chosen = id === undefined ? messages[0] : messages.find((message) => message.id === id)
  const select = chosen && (
    <label className="rewind-field">
      {label}
      <select value={chosen.id} onChange={(event) => setId(event.target.value)}>
        {messages.map(({ id, number, text }) => (
          <option key={id} value={id}>{`${number}. ${titleText(locale, text)}`}</option>
        ))}
      </select>
    </label>
  )
  return { chosen, select, refusal: view && !chosen ? { code: 'NO_SUCH_MESSAGE', subject: id ?? '1' } : refusal }
}
