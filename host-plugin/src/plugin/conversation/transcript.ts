import { RewindError, type TranscriptEntry } from '../../protocol/index.ts'
import { typedText } from './entries.ts'
import { isOriginal, isReport, type Node, originals, pathTo } from './nodes.ts'
import { findBranch } from './plan.ts'
import type { Timeline } from './timeline.ts'

const ROLES = {
  prompt: 'user',
  context: 'context',
  system: 'context',
  assistant: 'assistant',
  result: 'result',
} as const

function entriesOf(node: Node): TranscriptEntry[] {
  const { time, reasoning, calls, role } = node.item
  const text = typedText(node.item)
  const entries: TranscriptEntry[] = []
  if (reasoning) entries.push({ role: 'reasoning', text: reasoning, time })
  if (text || role !== 'assistant') entries.push({ role: isReport(node) ? 'report' : ROLES[role], text, time })
  for (const call of calls) entries.push({ role: 'call', name: call.name, text: call.arguments, time })
  return entries
}

/** The conversation or a branch in full, or one report with what it replaced. */
export function transcriptOf(
  timeline: Timeline,
  { foldId, branchId }: { foldId?: string; branchId?: string },
): TranscriptEntry[] {
  if (foldId === undefined) {
    return pathTo(branchId === undefined ? timeline.head : findBranch(timeline, branchId).from)
      .filter((node) => isReport(node) || isOriginal(node))
      .flatMap(entriesOf)
  }
  const report = timeline.node(foldId)
  if (!report || !isReport(report)) throw new RewindError('NO_SUCH_MESSAGE', foldId)
  return [report, ...originals([report])].flatMap(entriesOf)
}
