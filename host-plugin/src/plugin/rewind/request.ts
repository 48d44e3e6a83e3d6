import { createHash } from 'node:crypto'
import type { ChangeSelection, FileView } from '../../engine/api.ts'
import { because, type Note, type Plan, type PlanOptions, RewindError, type Target } from '../../protocol/index.ts'
import { callKey } from '../conversation/ids.ts'
import { isPrompt, promptsTo } from '../conversation/nodes.ts'
import { type ConversationPlan, planConversation, resolveTarget } from '../conversation/plan.ts'
import { planRewrite } from '../conversation/rewrite.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import { requestTokens } from '../dsh/surface.ts'
import type { Context } from '../dsh/types.ts'
import type { ToolKinds } from '../tracking/tool-kinds.ts'

/** The share of the context window at which DSH compacts, unless it is set otherwise. */
const COMPACTION_RATIO = 0.8

export interface MoveRequest {
  readonly target: Target
  readonly options?: PlanOptions
}

/** A request as it stands against the present conversation: the half of a plan that needs no file. */
export class ResolvedRequest {
  readonly conversation: ConversationPlan
  /** The keys of the nodes whose work is in question. */
  readonly anchors: string[]
  /** The first part of a plan's id. It differs once the user has sent a message or made another operation. */
  readonly digest: string
  private readonly log: SessionLog
  private readonly request: MoveRequest

  constructor(log: SessionLog, request: MoveRequest) {
    const { timeline } = log
    const scope = request.options?.scope ?? 'both'
    const move = resolveTarget(timeline, request.target, scope)
    const state = [move.kind, move.ref, scope, promptsTo(timeline.head)[0]?.key, timeline.operations.length]
    this.log = log
    this.request = request
    this.conversation = planConversation(timeline, move, timeline.head)
    this.anchors = this.conversation.range?.map(({ key }) => key) ?? []
    this.digest = createHash('sha256').update(JSON.stringify(state)).digest('hex').slice(0, 16)
  }

  /** The second part of a plan's id, which is the files'. Refuses a plan that was made for another conversation. */
  filesDigestOf(planId: string): string {
    const [conversation, files] = planId.split('.')
    if (conversation !== this.digest || !files) throw new RewindError('PLAN_STALE', because('conversation'))
    return files
  }

  /** What the move asks of the files. The calls of the nodes `atWork` are still running, so no record of them is due yet. */
  selection(kinds: ToolKinds, atWork: ReadonlySet<string | undefined>): ChangeSelection {
    const { kind, range, filesBefore } = this.conversation
    const { target } = this.request
    const nodes = range ?? []
    return {
      kind: !range || kind === 'unfold' ? 'none' : kind === 'files' ? 'recall' : kind,
      anchors: this.anchors,
      calls: nodes.flatMap(({ key, item }) =>
        item.calls
          .filter((call) => !atWork.has(key) && kinds.of(call) !== 'inert')
          .map((call) => ({ key: callKey(key, call.id), tool: call.name })),
      ),
      before: filesBefore?.operationId,
      since: nodes.reduce((earliest, { item }) => Math.min(earliest, item.time), Date.now()),
      ...(target.kind === 'revert' && { paths: target.paths, line: target.line }),
    }
  }

  /** Refuses a conversation that the model could not take, and notes one that DSH will compact. */
  sizeNotes(ctx: Context): Note[] {
    const { contextWindow, timeline } = this.log
    const { surface } = this.conversation
    // A surface that only loses its end cannot have become too large.
    if (!contextWindow || planRewrite(timeline.surface, surface).copies.length === 0) return []
    const tokens = requestTokens(ctx, this.log, surface)
    if (tokens > contextWindow) throw new RewindError('CONTEXT_TOO_LARGE', `${tokens} > ${contextWindow}`)
    return tokens >= contextWindow * COMPACTION_RATIO
      ? [{ kind: 'near-compaction', subject: `${tokens} / ${contextWindow}` }]
      : []
  }

  /** Joins the two halves. */
  plan(files: FileView, notes: readonly Note[], quarantineFolder: string): Plan {
    const { title, undoes, left, entered } = this.conversation
    return {
      id: `${this.digest}.${files.digest}`,
      sessionId: this.log.ref.id,
      target: this.request.target,
      scope: this.request.options?.scope ?? 'both',
      title,
      undoes,
      messages: { removed: left.filter(isPrompt).length, restored: entered.filter(isPrompt).length },
      rows: files.rows,
      units: files.units,
      coverage: files.coverage,
      notes: [...files.notes, ...notes],
      quarantineFolder,
    }
  }
}
