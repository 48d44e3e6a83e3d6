import type { CallControl, EngineClient, FileRequest } from '../../engine/api.ts'
import {
  because,
  busySubject,
  type Note,
  newOperationId,
  type Outcome,
  type Plan,
  RewindError,
  type Work,
} from '../../protocol/index.ts'
import { commonAncestor } from '../conversation/nodes.ts'
import { isLocal } from '../dsh/agent-files.ts'
import { beliefNotes } from '../dsh/beliefs.ts'
import type { ControlTurns } from '../dsh/control-turn.ts'
import type { Blockers, Families } from '../dsh/family.ts'
import { flush } from '../dsh/lifecycle.ts'
import { draftFrom, queuedPrompts, withoutQueue } from '../dsh/prompts.ts'
import { forgetFiles } from '../dsh/read-record.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import { sideNotes } from '../dsh/side-state.ts'
import type { Notice } from '../dsh/step-notice.ts'
import { rehearseMove, writeNotice } from '../dsh/surface.ts'
import type { Agent, Context } from '../dsh/types.ts'
import type { ToolKinds } from '../tracking/tool-kinds.ts'
import { BusyPreviews } from './busy-previews.ts'
import { FollowUp } from './follow.ts'
import { endedNotice } from './notice.ts'
import type { Outcomes } from './outcomes.ts'
import { type MoveRequest, ResolvedRequest } from './request.ts'
import type { Client, UnsavedEditors } from './unsaved-editors.ts'

export interface MoveOrder extends MoveRequest {
  /** With it, only that plan runs. */
  readonly planId?: string
  readonly stop?: boolean
}

interface Parts {
  readonly ctx: Context
  readonly sessions: Sessions
  readonly families: Families
  readonly blockers: Blockers
  readonly turns: ControlTurns
  readonly files: EngineClient
  readonly kinds: ToolKinds
  readonly editors: UnsavedEditors
  readonly outcomes: Outcomes
  quarantineFolder(sessionId: string): string
  /** A move of this agent has begun or ended. */
  onChange(agent: Agent): void
  onError(error: unknown): void
}

/** Running work as the protocol names it. */
export function describeWork({ kind, id, label }: Work & { id: string }): Work {
  return kind === 'turn' ? { kind } : { kind, label: label || id }
}

/** Recall, revert, undo, switch and unfold: one plan, and one way to carry it out. */
export class Moves {
  private readonly parts: Parts
  private readonly running = new Map<Agent, Promise<unknown>>()
  private readonly busyPreviews = new BusyPreviews()

  constructor(parts: Parts) {
    this.parts = parts
  }

  isMoving(agent: Agent): boolean {
    return this.running.has(agent)
  }

  /** Resolves once this agent, or without one every agent, has no move under way. */
  async settled(agent?: Agent): Promise<void> {
    await Promise.allSettled(agent ? [this.running.get(agent)] : this.running.values())
  }

  async preview(log: SessionLog, request: MoveRequest, client: Client): Promise<Plan> {
    const { sessions, blockers, files, editors, quarantineFolder } = this.parts
    const agent = sessions.agent(log.ref.id)
    const resolved = new ResolvedRequest(log, request)
    const notes = this.notesOf(log, resolved)
    // Asked before the files are, so that work which ends meanwhile still marks the preview as made too early.
    const busy = agent ? await blockers.of(agent, resolved.anchors) : []
    const view = await files.call('plan', log.ref, await this.fileRequest(log, request, resolved))
    const plan = resolved.plan(view, [...editors.notesFor(client, view.rows), ...notes], quarantineFolder(log.ref.id))
    if (busy.length === 0) return plan
    this.busyPreviews.add(plan, request.options ?? {})
    return { ...plan, busy: busy.map(describeWork) }
  }

  /** Ends the turn, and with it the work that the range of a request started, or all work. */
  async stop(agent: Agent, extent: MoveRequest | 'turn' | 'all'): Promise<void> {
    const { sessions, blockers } = this.parts
    const log = sessions.logOf(agent)
    const anchors = (): string[] => {
      if (extent === 'all') return log.timeline.nodes.map(({ key }) => key)
      return extent === 'turn' ? [] : new ResolvedRequest(log, extent).anchors
    }
    await withoutQueue(agent, async () => {
      await blockers.stop(agent, anchors())
      // The turn may have taken another step, and started another job, as it was being stopped.
      if ((await blockers.of(agent, anchors())).length > 0) await blockers.stop(agent, anchors())
    })
  }

  /** What the model must learn before its next step: which work `stop` ended whose start it still sees. */
  endedNotice(agent: Agent): Notice | undefined {
    const isPresent = (anchor: string): boolean => {
      const { timeline } = this.parts.sessions.logOf(agent)
      const node = timeline.node(anchor)
      return node !== undefined && commonAncestor(node, timeline.head) === node
    }
    return endedNotice(this.parts.blockers.takeEnded(agent, isPresent))
  }

  /** Refuses with `AGENT_BUSY` while the turn runs, or work that these nodes started. */
  async assertStill(agent: Agent, anchors: readonly string[]): Promise<void> {
    await this.parts.families.newsDelivered(agent)
    const busy = await this.parts.blockers.of(agent, anchors)
    if (busy.length > 0) throw new RewindError('AGENT_BUSY', busySubject(busy.map(describeWork)))
  }

  /** A session makes one move at a time. */
  async apply(agent: Agent, order: MoveOrder, control: CallControl, client: Client): Promise<Outcome> {
    if (this.running.has(agent)) throw new RewindError('AGENT_BUSY', because('move'))
    const moving = this.move(agent, order, control, client)
    this.running.set(agent, moving)
    this.parts.onChange(agent)
    try {
      return await moving
    } finally {
      this.running.delete(agent)
      this.parts.onChange(agent)
    }
  }

  /** Every move, from first to last. A failure before step 4 commits changes nothing; after it, `Recovery` completes the move. */
  private async move(agent: Agent, order: MoveOrder, control: CallControl, client: Client): Promise<Outcome> {
    const { ctx, sessions, turns, files, editors, outcomes, quarantineFolder, onError } = this.parts
    const { planId, options = {} } = order
    const log = sessions.logOf(agent)

    // 1. Bring the agent to rest, and keep it there. A request that is already stale stops nothing.
    if (order.stop) {
      if (planId !== undefined) new ResolvedRequest(log, order).filesDigestOf(planId)
      await this.stop(agent, order)
    }
    await this.assertStill(agent, new ResolvedRequest(log, order).anchors)
    const hold = await turns.hold(agent)
    try {
      // 2. Plan, and check that this is what the user agreed to. The engine compares the digest of the files.
      control.onProgress({ phase: 'checking', done: 0 })
      const resolved = new ResolvedRequest(log, order)
      const { conversation } = resolved
      const notes = this.notesOf(log, resolved)
      const request = await this.fileRequest(log, order, resolved)
      let digest = planId === undefined ? undefined : resolved.filesDigestOf(planId)
      const busyPlanId = order.stop && planId !== undefined && this.busyPreviews.has(planId) ? planId : undefined
      if (busyPlanId || editors.anyBeside(client)) {
        const now = await files.call('plan', log.ref, request)
        if (busyPlanId) this.busyPreviews.assertNoMoreTaken(busyPlanId, now, options)
        editors.assertWarned(client, now.rows)
        if (busyPlanId) digest = now.digest
      }
      const prompts = conversation.side ? queuedPrompts(agent).filter(({ id }) => hold.parked.has(id)) : []
      const queued = await Promise.all(prompts.map((prompt) => draftFrom(ctx, prompt)))

      // 3. Make sure that DSH will take the new conversation, and that the log which the journal names is on disk.
      rehearseMove(ctx, agent, log, conversation)
      await flush(ctx, agent)

      // 4. Change the files. The engine journals the move, quarantines what it displaces, writes, and commits.
      const operationId = newOperationId()
      const move = { kind: conversation.kind, ref: conversation.ref, from: log.timeline.head?.key ?? '', operationId }
      const signal = AbortSignal.any([control.signal, hold.signal])
      const applied = await files.watch('apply', { ...control, signal }, log.ref, {
        ...request,
        move,
        title: log.title,
        subject: conversation.title,
        digest,
      })
      editors.moved(client)
      const plan = resolved.plan(applied.view, notes, quarantineFolder(agent.id))
      const outcome = { operationId, plan, quarantined: applied.quarantined, queued }
      const queuedIds = prompts.map(({ id }) => id)
      await outcomes.keep({ planId, outcome, queuedIds }).catch(onError)

      // 5. Move the conversation.
      control.onProgress({ phase: 'conversation', done: 0 })
      const followUp = new FollowUp(ctx, agent, log, applied.due)
      await forgetFiles(ctx, agent, applied.removed)
      await hold.inTurn((turn) => {
        followUp.writeConversation(turn, queuedIds)
        // Only this process knows what it stopped, and DSH may restart before the next step.
        const ended = this.endedNotice(agent)
        if (ended) writeNotice(ctx, agent, log, ended.text, ended.summary)
      })

      // 6. Reset what else DSH keeps for the agent, and close the journal. The move stands even if this fails.
      await followUp
        .resetAgent()
        .then(() => files.call('closeJournal', operationId))
        .catch(onError)
      return outcome
    } finally {
      await hold.release()
    }
  }

  private notesOf(log: SessionLog, resolved: ResolvedRequest): Note[] {
    const { ctx, sessions } = this.parts
    const agent = sessions.agent(log.ref.id)
    const { conversation } = resolved
    return [
      ...resolved.sizeNotes(ctx),
      ...sideNotes(agent, log.timeline.side, conversation.side),
      ...beliefNotes(agent, log.timeline, conversation),
    ]
  }

  private async fileRequest(log: SessionLog, request: MoveRequest, resolved: ResolvedRequest): Promise<FileRequest> {
    const { ctx, sessions, families, kinds } = this.parts
    const agent = sessions.agent(log.ref.id)
    const atWork = (agent ? families.running(agent) : []).map(({ kind, anchor }) =>
      kind === 'turn' ? log.timeline.step?.node.key : kind === 'subagent' ? anchor : undefined,
    )
    const selection = resolved.selection(kinds, new Set(atWork))
    return { selection, options: request.options ?? {}, remote: agent !== undefined && !(await isLocal(ctx, agent)) }
  }
}
