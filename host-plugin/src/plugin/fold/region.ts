import { RewindError } from '../../protocol/index.ts'
import type { Item } from '../conversation/entries.ts'
import { findPresentPrompt } from '../conversation/exchanges.ts'
import type { Mark, Node } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'

/** Where a fold begins: after a checkpoint's step, or at one of the user's messages. */
export type Origin = { readonly mark: Mark } | { readonly prompt: Node }

export interface Region {
  /** The surface up to the region's end, as the model was last sent it. */
  readonly history: readonly Item[]
  /** The run of the surface that the report replaces, placeholders included. */
  readonly items: readonly Item[]
  readonly nodes: readonly Node[]
  /** Refuses if something has changed the surface since, as another plugin can while the report is written. */
  assertUnchanged(): void
}

export function originId(origin: Origin): string {
  return 'mark' in origin ? origin.mark.id : origin.prompt.key
}

/** The innermost mark that is open. */
export function activeMark(timeline: Timeline): Origin {
  const { open, anyFolded } = timeline.marks
  // A mark that the running script has just set has no step behind it yet.
  if (timeline.step?.innerCalls.some((call) => timeline.isCheckpoint(call))) throw new RewindError('EMPTY_REGION')
  const mark = open.at(-1)?.mark
  if (!mark) throw new RewindError(anyFolded ? 'EMPTY_REGION' : 'NO_CHECKPOINT')
  return { mark }
}

export function messageOrigin(timeline: Timeline, messageId: string): Origin {
  return { prompt: findPresentPrompt(timeline, messageId) }
}

function assertBalanced(items: readonly Item[]): void {
  let waiting = new Set<string>()
  for (const { role, answers, calls } of items) {
    if (role === 'system') continue
    if (answers) {
      if (!waiting.delete(answers.callId)) throw new RewindError('UNBALANCED', answers.callId)
    } else if (waiting.size > 0) break
    else waiting = new Set(calls.map((call) => call.id))
  }
  if (waiting.size > 0) throw new RewindError('UNBALANCED', [...waiting].join(', '))
}

/**
 * What is still on the surface from `origin` on. A compaction's summary that reaches back past the origin stays
 * outside, and so does a step whose calls are running, since their results are yet to come.
 */
export function regionFrom(timeline: Timeline, origin: Origin): Region {
  const { surface, step } = timeline
  const running = step && step.answered.size < step.node.item.calls.length
  const end = running ? surface.findLastIndex((slot) => slot.node === step.node) : surface.length
  const firstDepth = 'mark' in origin ? origin.mark.step.depth + 1 : origin.prompt.depth
  const start = surface.findIndex(({ node }) => node && node.since >= firstDepth && node.item.role !== 'result')
  if (start < 0 || start >= end) throw new RewindError('EMPTY_REGION')
  const history = surface.slice(0, end).map((slot) => slot.item)
  const items = history.slice(start)
  assertBalanced(items)
  return {
    history,
    items,
    nodes: surface.slice(start, end).flatMap((slot) => slot.node ?? []),
    assertUnchanged() {
      const grew = surface.length > end && surface[end]?.item !== step?.node.item
      if (grew || history.some((item, index) => surface[index]?.item !== item)) throw new RewindError('CHANGED')
    },
  }
}
