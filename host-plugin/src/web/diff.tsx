import { structuredPatch } from 'diff'
import type { ReactNode } from 'react'
import type { FileDiff, FileState } from '../protocol/index.ts'
import { useApp, useWords } from './app.ts'
import { decode, type Encoding } from './decode.ts'
import { bytesOf, type Host } from './host.ts'
import { Paged, Problem } from './parts.tsx'
import { type Answer, useAnswer } from './store.ts'

const CONTEXT_LINES = 3
/** The cost of a diff grows with the square of this. */
const MAX_EDITED_LINES = 2000
const MAX_SHOWN_BYTES = 8 * 2 ** 20

/** Lines as in a unified diff, each after its sign. */
interface Listing {
  readonly lines: readonly string[]
  readonly encodings: readonly Encoding[]
}

function signed(sign: string, text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g)?.map((line) => sign + line.replace(/\n$/, '')) ?? []
}

/** An empty range names the line before it. */
const range = (start: number, lines: number): string => `${lines === 0 ? start - 1 : start},${lines}`

function diffLines(before: string, after: string): string[] {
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

async function compare(
  host: Host,
  sessionId: string,
  diff: FileDiff,
  signal: AbortSignal,
): Promise<Listing | undefined> {
  const sides = [diff.before, diff.after]
  if (sides.some((side) => side.kind === 'unheld' || (side.kind === 'file' && side.size > MAX_SHOWN_BYTES)))
    return undefined
  const read = async (side: FileState): Promise<ReturnType<typeof decode>> =>
    side.kind === 'file'
      ? decode(bytesOf((await host.call('content', { sessionId, hash: side.hash }, signal)).base64))
      : { text: side.kind === 'link' ? `${side.target}\n` : '', encoding: 'UTF-8' }
  const [before, after] = await Promise.all(sides.map(read))
  return before && after && { lines: diffLines(before.text, after.text), encodings: [before.encoding, after.encoding] }
}

function Lines({
  label,
  answer,
  empty,
}: {
  label: string
  answer: Answer<Listing | undefined>
  empty: string
}): ReactNode {
  const t = useWords()
  const { value, refusal, pending } = answer
  if (refusal && !pending) return <Problem refusal={refusal} />
  const remark = (text: string): ReactNode => (
    <p key={text} className="rewind-quiet rewind-indented">
      {text}
    </p>
  )
  if (pending || !value) return remark(t(pending ? 'loading' : 'notText'))
  const foreign = [...new Set(value.encodings)].filter((encoding) => encoding !== 'UTF-8')
  return (
    <>
      {foreign.map((encoding) => remark(encoding === 'bytes' ? t('shownAsBytes') : t('shownAs', encoding)))}
      {value.lines.length === 0 ? (
        remark(empty)
      ) : (
        <section className="rewind-diff" aria-label={label}>
          <Paged items={value.lines}>
            {(line, index) => (
              <div key={index} data-sign={line[0]}>
                {line}
              </div>
            )}
          </Paged>
        </section>
      )}
    </>
  )
}

/** DSH's own `DiffBlock` compares nothing. */
export function Diff({ sessionId, diff }: { sessionId: string; diff: FileDiff }): ReactNode {
  const { host } = useApp()
  const t = useWords()
  const answer = useAnswer(JSON.stringify([diff.before, diff.after]), (signal) =>
    compare(host, sessionId, diff, signal),
  )
  return <Lines label={t('diffOf', diff.label)} answer={answer} empty={t('sameText')} />
}

/** One file, whole. */
export function FileText(props: {
  label: string
  size: number
  read(signal: AbortSignal): Promise<{ base64: string }>
}): ReactNode {
  const answer = useAnswer(undefined, async (signal) => {
    const file = props.size > MAX_SHOWN_BYTES ? undefined : decode(bytesOf((await props.read(signal)).base64))
    return file && { lines: signed(' ', file.text), encodings: [file.encoding] }
  })
  return <Lines label={props.label} answer={answer} empty={useWords()('emptyFile')} />
}
