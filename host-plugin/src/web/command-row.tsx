import type { ReactNode } from 'react'
import { useWords } from './app.ts'
import type { CommandProps } from './shell.ts'

/** The typed command with all of its answer. DSH's own row shows one line of it, cut off. */
export function CommandRow({ node: { name, args, outcome } }: CommandProps): ReactNode {
  const t = useWords()
  const [first, ...rest] = (outcome ? (outcome.text ?? '') : t('working')).split('\n')
  return (
    <div className="rewind-command">
      <p className="rewind-quiet">{`/${name}${args ?? ''}`}</p>
      <p data-tone={outcome?.kind === 'error' ? 'bad' : undefined}>{first}</p>
      {rest.length > 0 && <pre>{rest.join('\n').trim()}</pre>}
    </div>
  )
}
