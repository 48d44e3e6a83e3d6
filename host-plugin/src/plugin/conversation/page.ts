import type { PageFold, PageMove, PageView } from '../../protocol/index.ts'
import { branches, triesOf } from './branches.ts'
import { canContinue } from './exchanges.ts'
import { type Boundary, hiddenRanges } from './hidden-rows.ts'
import { isFold, isStep, type Node, originals, promptsTo, surfaceAt } from './nodes.ts'
import { describeOperation, undoable } from './operations.ts'
import type { Timeline } from './timeline.ts'
import { totalChars } from './view.ts'

/** The nodes that have rows. A fold takes the place of what it covers; DSH goes on showing what it compacted. */
function shownNodes(surface: readonly Node[]): Node[] {
  return surface.flatMap((node) => (isFold(node) ? node : [...shownNodes(node.covers ?? []), node]))
}

/** The latest operation since the user last set the agent going. An unfold leaves the one before it on show. */
function latestMove(timeline: Timeline, forkedAt: number): PageMove | undefined {
  const recent = timeline.operations.slice(timeline.operationsAnswered).filter(({ time }) => time > forkedAt)
  const shown = recent.findLast(({ kind }) => kind !== 'unfold')
  const operation = shown && shown.kind !== 'fold' && shown.kind !== 'undo' ? shown : recent.at(-1)
  if (!operation) return undefined
  const target = operation.kind === 'recall' ? timeline.node(operation.ref) : undefined
  return {
    ...describeOperation(timeline, operation),
    canUndo: undoable(timeline, operation.operationId) !== undefined,
    recalled: (target && isStep(target) ? target.prompt : target)?.key,
    canContinue: canContinue(timeline),
  }
}

/** What DSH's page shows of a session. A move up to the time `forkedAt` was made in its parent. */
export function pageOf(
  timeline: Timeline,
  boundaries: readonly Boundary[],
  forkedAt = 0,
): Omit<PageView, 'length' | 'readOnly'> {
  const surface = surfaceAt(timeline.head)
  const shown = new Set(shownNodes(surface))
  const latest = latestMove(timeline, forkedAt)
  const folds = [...shown].filter(isFold).map(
    (node): PageFold => ({
      id: node.key,
      steps: originals([node]).filter(isStep).length,
      foldedChars: totalChars(node.covers ?? []),
      report: node.item.text,
      canUnfold: surface.includes(node),
    }),
  )
  const prompts = promptsTo(timeline.head)
  const tries = triesOf(timeline, branches(timeline))
  return {
    // While a move is the latest thing done, the answer of the command that made it stays to be read.
    hidden: hiddenRanges(timeline.nodes, boundaries, shown, latest !== undefined && latest.kind !== 'fold'),
    folds,
    latest,
    tries: prompts.flatMap((node) => {
      const found = tries.get(node)
      return found ? { ...found, messageId: node.key } : []
    }),
    commands: prompts.flatMap(({ key, item }) => (item.command ? { messageId: key, commandId: item.command.id } : [])),
  }
}
