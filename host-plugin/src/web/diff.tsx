import { structuredPatch } from 'diff'
import type { ReactNode } from 'react'
import type { FileDiff, FileState } from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { bytesOf, type Host } from './host.ts'
import { Paged, Problem } from './parts.tsx'
import { useAnswer } from './store.ts'

const CONTEXT_LINES = 3
/** The cost of a diff grows with the square of this. */
const MAX_EDITED_LINES = 2000
const UTF8 = new TextDecoder()

function signed(sign: string, text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g)?.map((line) => sign + line.replace(/\n$/, '')) ?? []
}

/** An empty range names the line before it. */
const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`

/** The lines of a unified diff, one character to a byte, or nothing where the host found no text to compare. */
async function linesOf(
  host: Host,
  sessionId: string,
  diff: FileDiff,
  signal: AbortSignal,
): Promise<string[] | undefined> {
  const sides = [diff.before, diff.after]
  if (!diff.lines && sides.some(({ kind }) => kind === 'file' || kind === 'unheld')) return undefined
  // Bytes are compared, since two texts that are not UTF-8 may decode alike.
  const binaryOf = async (side: FileState): Promise<string> => {
    if (side.kind === 'link') return String.fromCharCode(...new TextEncoder().encode(`${side.target}\n`))
    return side.kind === 'file' ? atob((await host.call('content', { sessionId, hash: side.hash }, signal)).base64) : ''
  }
  const [before, after] = await Promise.all([binaryOf(diff.before), binaryOf(diff.after)])
  const patch = structuredPatch('', '', before, after, '', '', {
    context: CONTEXT_LINES,
    maxEditLength: MAX_EDITED_LINES,
  })
  // Two texts that differ too much to align are shown whole, which is as true a diff.
  if (!patch) return [...signed('-', before), ...signed('+', after)]
  return patch.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
    `@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`,
    ...lines,
  ])
}

/** From the file as it is to the file as it would be. DSH's own `DiffBlock` compares nothing. */
export function Diff({ sessionId, diff }: { sessionId: string; diff: FileDiff }): ReactNode {
  const { host } = useApp()
  const t = useWords()
  const key = JSON.stringify([diff.before, diff.after])
  const { value: lines, refusal, pending } = useAnswer(key, (signal) => linesOf(host, sessionId, diff, signal))
  if (refusal && !pending) return <Problem refusal={refusal} />
  if (pending || !lines?.length)
    return <p className="rewind-diff rewind-quiet">{t(pending ? 'loading' : lines ? 'sameText' : 'notText')}</p>
  return (
    <section className="rewind-diff" aria-label={t('diffOf', diff.label)}>
      <Paged items={lines}>
        {(line, index) => (
          <div key={index} data-sign={line[0]}>
            {UTF8.decode(bytesOf(line))}
          </div>
        )}
      </Paged>
    </section>
  )
}
