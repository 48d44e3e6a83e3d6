import { createHash } from 'node:crypto'
import type { CallControl, ChangeSelection, EngineClient, FileRequest, FileView } from '../../engine/api.ts'
import {
  type Note,
  type Outcome,
  type Plan,
  type PlanOptions,
  RewindError,
  type Target,
  type Work,
} from '../../protocol/index.ts'
import { callKey, newOperationId } from '../conversation/ids.ts'
import { type Journey, planJourney, resolveTarget } from '../conversation/journey.ts'
import { isPrompt, promptsTo } from '../conversation/nodes.ts'
import { planRewrite } from '../conversation/rewrite.ts'
import { forgetFiles, isLocal } from '../dsh/agent-files.ts'
import type { ControlTurns } from '../dsh/control-turn.ts'
import type { Families } from '../dsh/family.ts'
import { flush } from '../dsh/lifecycle.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import { sideNotes } from '../dsh/side-state.ts'
import { priceOf, rehearseMove } from '../dsh/surface.ts'
import type { Agent, Context } from '../dsh/types.ts'
import type { ToolKinds } from '../tracking/tool-kinds.ts'
import type { Completion } from './completion.ts'

/** The share of the context window at which DSH compacts, unless it is set otherwise. */
const COMPACTION_RATIO = 0.8

interface Order {
  readonly target: Target
  readonly options: PlanOptions
  /** With it, only that plan runs. */
  readonly planId: string | undefined
}

interface Parts {
  readonly ctx: Context
  readonly sessions: Sessions
  readonly families: Families
  readonly turns: ControlTurns
  readonly completion: Completion
  readonly files: EngineClient
  readonly kinds: ToolKinds
  quarantineFolder(sessionId: string): string
  /** A move of this agent has begun or ended. */
  onChange(agent: Agent): void
}

/** The conversation's share of a plan. */
interface Course {
  readonly journey: Journey
  readonly request: FileRequest
  /** Differs once the conversation has. */
  readonly digest: string
  plan(files: FileView): Plan
}

function reachOf(journey: Journey, target: Target, kinds: ToolKinds): ChangeSelection {
  const { kind, range = [], filesBefore } = journey
  return {
    ...(target.kind === 'revert' && { paths: target.paths, line: target.line }),
    kind: kind === 'files' ? 'recall' : kind === 'unfold' || !journey.range ? 'none' : kind,
    anchors: range.map(({ key }) => key),
    calls: range.flatMap(({ key, item }) =>
      item.calls
        .filter((call) => kinds.of(call) !== 'inert')
        .map((call) => ({ key: callKey(key, call.id), tool: call.name })),
    ),
    before: filesBefore?.operationId,
    since: range.reduce((earliest, { item }) => Math.min(earliest, item.time), Date.now()),
  }
}

/** Recall, undo, switch and unfold: one plan, and one way to carry it out. */
export class Recalls {
  private readonly parts: Parts
  private readonly running = new Map<Agent, Promise<unknown>>()

  constructor(parts: Parts) {
    this.parts = parts
  }

  isMoving(agent: Agent): boolean {
    return this.running.has(agent)
  }

  /** Resolves once no move is under way. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.running.values())
  }

  async plan(log: SessionLog, target: Target, options: PlanOptions): Promise<Plan> {
    const { sessions, families, files } = this.parts
    const agent = sessions.agent(log.ref.id)
    const course = await this.courseOf(log, agent, target, options)
    const plan = course.plan(await files.call('plan', log.ref, course.request))
    if (!agent) return plan
    const busy: Work[] = [
      ...(agent.status === 'running' ? [{ kind: 'turn' as const }] : []),
      ...families.runningSubagents(agent).map(({ id }) => ({ kind: 'subagent' as const, label: id })),
      ...families.runningJobs(agent).map(({ label }) => ({ kind: 'job' as const, label })),
    ]
    return { ...plan, busy: busy.length > 0 ? busy : undefined }
  }

  async apply(agent: Agent, order: Order, watcher: CallControl): Promise<Outcome> {
    const busy = this.running.has(agent) ? 'another rewind' : this.parts.families.busy(agent)
    if (busy) throw new RewindError('AGENT_BUSY', busy)
    const moving = this.move(agent, order, watcher)
    this.running.set(agent, moving)
    this.parts.onChange(agent)
    try {
      return await moving
    } finally {
      this.running.delete(agent)
      this.parts.onChange(agent)
    }
  }

  private async move(agent: Agent, { target, options, planId }: Order, watcher: CallControl): Promise<Outcome> {
    const { ctx, sessions, turns, completion, files } = this.parts
    const log = sessions.logOf(agent)
    let outcome: Outcome | undefined
    await turns.run(agent, async (held) => {
      watcher.onProgress({ phase: 'checking', done: 0 })
      const course = await this.courseOf(log, agent, target, options)
      const [conversation, digest] = planId?.split('.') ?? []
      if (planId !== undefined && (conversation !== course.digest || !digest))
        throw new RewindError('PLAN_STALE', log.title || agent.id)
      rehearseMove(ctx, agent, log, course.journey)
      // The journal names a node of the log, which must be there after a crash.
      await flush(ctx, agent)
      const operationId = newOperationId()
      const move = {
        kind: course.journey.kind,
        ref: course.journey.ref,
        from: log.timeline.head?.key ?? '',
        operationId,
      }
      const signal = AbortSignal.any([watcher.signal, held])
      const applied = await files.watch('apply', { ...watcher, signal }, log.ref, {
        ...course.request,
        move,
        title: log.title,
        digest,
      })
      outcome = { operationId, plan: course.plan(applied.view), quarantined: applied.quarantined, queued: [] }
      watcher.onProgress({ phase: 'conversation', done: 0 })
      await forgetFiles(ctx, agent, applied.removed)
      return completion.job(agent, applied.due)
    })
    return outcome as Outcome
  }

  private async courseOf(
    log: SessionLog,
    agent: Agent | undefined,
    target: Target,
    options: PlanOptions,
  ): Promise<Course> {
    const { ctx, kinds, quarantineFolder } = this.parts
    const remote = agent !== undefined && !(await isLocal(ctx, agent))
    const { timeline } = log
    const scope = options.scope ?? 'both'
    const journey = planJourney(timeline, resolveTarget(timeline, target, scope), timeline.head)
    const notes = [...this.sizeNotes(log, journey), ...sideNotes(agent, timeline.side, journey.side)]
    const state = [journey.kind, journey.ref, scope, promptsTo(timeline.head)[0]?.key, timeline.moves.length]
    const digest = createHash('sha256').update(JSON.stringify(state)).digest('hex').slice(0, 16)
    return {
      journey,
      digest,
      request: { reach: reachOf(journey, target, kinds), options, remote },
      plan: (files) => ({
        id: `${digest}.${files.digest}`,
        sessionId: log.ref.id,
        target,
        scope,
        title: journey.title,
        undoes: journey.undoes,
        messages: { removed: journey.left.filter(isPrompt).length, restored: journey.entered.filter(isPrompt).length },
        rows: files.rows,
        units: files.units,
        coverage: files.coverage,
        notes: [...files.notes, ...notes],
        quarantineFolder: quarantineFolder(log.ref.id),
      }),
    }
  }

  /** A surface that only loses its end cannot have become too large. */
  private sizeNotes(log: SessionLog, { surface }: Journey): Note[] {
    const { contextWindow } = log
    if (!contextWindow || planRewrite(log.timeline.surface, surface).copies.length === 0) return []
    const tokens = priceOf(this.parts.ctx, log, surface)
    if (tokens > contextWindow) throw new RewindError('CONTEXT_TOO_LARGE', `${tokens} > ${contextWindow}`)
    return tokens >= contextWindow * COMPACTION_RATIO
      ? [{ kind: 'near-compaction', subject: `${tokens} / ${contextWindow}` }]
      : []
  }
}
