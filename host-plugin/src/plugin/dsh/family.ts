import { setTimeout as sleep } from 'node:timers/promises'
import type { Origin, Stray, Tracker } from '../tracking/tracker.ts'
import { type Job, liveJobs, stopJob } from './api/jobs.ts'
import { eventsOf } from './api/storage.ts'
import { isSubagent } from './session-log.ts'
import type { Agent, Context } from './types.ts'

const STOP_ROUNDS = 20
const JOB_STOP_MS = 10_000
const LABEL_CHARS = 80
/** A subagent that DSH keeps after its work has no news on the way, and must not hold up a recall for good. */
const NEWS_MS = 10_000
/** DSH logs this object as the turn's end. An aborted `fetch` would add a stack to it, and DSH then leaves the turn open. */
const BY_USER = Object.freeze({ kind: 'user' })

/** Something of a session's that is running. */
export interface Work {
  /** A `process` is one that a command left running, as with `&`. */
  readonly kind: 'turn' | 'subagent' | 'job' | 'process'
  /** The id of the session, the subagent or the job, or the pid. */
  readonly id: string
  /** A job's command, a subagent's description or a process's name. It may be empty. */
  readonly label: string
  /** The key of the step that started it. A turn has none. */
  readonly anchor?: string
}

/** A root agent with its subagents and jobs, and the step that started each of them. */
export class Families {
  /** By the id of a subagent or a job. What is older than this plugin's load is missing until the next message. */
  readonly origins = new Map<string, Origin>()
  private readonly ctx: Context
  /** Kept from each subagent's start, as one in between may be disposed first. */
  private readonly roots = new WeakMap<Agent, Agent>()
  /** The subagents whose parents have yet to hear of their end, by run. */
  private readonly unreported = new Map<string, { agent: Agent; reported: PromiseWithResolvers<void> }>()

  constructor(ctx: Context) {
    this.ctx = ctx
    ctx.on('subagent/start', ({ runId, id }) => {
      const agent = ctx.agents.get(id)
      if (!agent) return
      this.rootOf(agent)
      this.unreported.set(runId, { agent, reported: Promise.withResolvers() })
    })
    ctx.on('subagent/end', ({ runId }) => {
      this.unreported.get(runId)?.reported.resolve()
      this.unreported.delete(runId)
    })
  }

  parentOf({ session: { header } }: Agent): Agent | undefined {
    return isSubagent(header) && header.parentSession ? this.ctx.agents.get(header.parentSession) : undefined
  }

  rootOf(agent: Agent): Agent {
    const parent = this.parentOf(agent)
    const root = this.roots.get(agent) ?? (parent ? this.rootOf(parent) : agent)
    this.roots.set(agent, root)
    return root
  }

  runningSubagents(root: Agent): Agent[] {
    return this.members(root).filter((agent) => agent !== root && agent.status === 'running')
  }

  runningJobs(root: Agent): (Job & { owner: Agent })[] {
    return this.members(root).flatMap((owner) => liveJobs(this.ctx, owner).map((job) => ({ ...job, owner })))
  }

  /** The turn, the subagents and the jobs that are running. */
  running(root: Agent): Work[] {
    const work = (kind: Work['kind'], id: string, label = ''): Work => {
      return { kind, id, label: label.slice(0, LABEL_CHARS), anchor: this.origins.get(id)?.anchor }
    }
    return [
      ...(root.status === 'running' ? [work('turn', root.id)] : []),
      ...this.runningSubagents(root).map((agent) => work('subagent', agent.id, descriptionOf(agent))),
      ...this.runningJobs(root).map(({ id, label }) => work('job', id, label)),
    ]
  }

  /** A subagent is idle for a moment before its result wakes the root. A recall in that moment would get the result. */
  async newsDelivered(root: Agent): Promise<void> {
    const due = [...this.unreported.values()].filter(({ agent }) => this.rootOf(agent) === root)
    if (due.length === 0 || root.status === 'running') return
    // A subagent that waits for a subagent or a job of its own has not ended.
    const working = new Set(this.running(root).map(({ anchor }) => anchor))
    const ended = due.filter(({ agent }) => !working.has(this.origins.get(agent.id)?.anchor))
    await Promise.race([Promise.all(ended.map(({ reported }) => reported.promise)), sleep(NEWS_MS, 0, { ref: false })])
  }

  /**
   * Ends the work that `chosen` accepts, and gives it. Whatever ends wakes its parent with the news, so this goes round
   * until all is still.
   */
  async stop(root: Agent, chosen: (work: Work) => boolean = () => true): Promise<Work[]> {
    const ended = new Map<string, Work>()
    for (let round = 0, still = 0; still < 2 && round < STOP_ROUNDS; round++) {
      const due = new Map(this.running(root).flatMap((work) => (chosen(work) ? [[work.id, work] as const] : [])))
      for (const [id, work] of due) ended.set(id, work)
      still = due.size > 0 ? 0 : still + 1
      const jobs = this.runningJobs(root).filter(({ id }) => due.has(id))
      const agents = this.members(root).filter(({ id }) => due.has(id))
      const ending = jobs.map((job) => stopJob(this.ctx, job.owner, job, 'stopped for a recall', JOB_STOP_MS))
      for (const agent of agents) agent.cancel(BY_USER, { keepInbox: agent === root })
      await Promise.all([...ending, ...agents.map((agent) => agent.whenIdle())])
      await this.newsDelivered(root)
      await sleep(10)
    }
    return [...ended.values()]
  }

  private members(root: Agent): Agent[] {
    return this.ctx.agents.list().filter((agent) => this.rootOf(agent) === root)
  }
}

/** What stands in the way of a move: the turn, and the work that the steps in its range started. The rest runs on. */
export class Blockers {
  private readonly families: Families
  private readonly tracker: Tracker
  /** What `stop` has ended, of which DSH tells the model nothing. */
  private readonly untold = new WeakMap<Agent, Work[]>()

  constructor(families: Families, tracker: Tracker) {
    this.families = families
    this.tracker = tracker
  }

  /** `anchors` are the keys of the nodes in the move's range. */
  async of(root: Agent, anchors: readonly string[]): Promise<Work[]> {
    const strays = await this.tracker.strays(root.id, anchors)
    return [...this.families.running(root).filter(startedIn(anchors)), ...strays.map(asWork)]
  }

  /** Ends what `of` lists. */
  async stop(root: Agent, anchors: readonly string[]): Promise<void> {
    const ended = await this.families.stop(root, startedIn(anchors))
    const strays = await this.tracker.stopStrays(root.id, anchors)
    const jobs = ended.filter(({ kind }) => kind === 'job')
    this.untold.set(root, [...(this.untold.get(root) ?? []), ...jobs, ...strays.map(asWork)])
  }

  /** The jobs and processes that `stop` has ended and whose start `stays` in the conversation. Each is given once. */
  takeEnded(root: Agent, stays: (anchor: string) => boolean): Work[] {
    const { taken = [], left = [] } = Object.groupBy(this.untold.get(root) ?? [], ({ anchor }) =>
      anchor === undefined || stays(anchor) ? 'taken' : 'left',
    )
    this.untold.set(root, left)
    return taken
  }
}

function descriptionOf({ session }: Agent): string | undefined {
  return eventsOf(session).findLast((event) => event.type === 'subagent/descriptor')?.data.label
}

/** Work whose start is not known may be the range's. */
function startedIn(anchors: readonly string[]): (work: Work) => boolean {
  const range = new Set(anchors)
  return ({ anchor }) => anchor === undefined || range.has(anchor)
}

function asWork({ pid, name, anchor }: Stray): Work {
  return { kind: 'process', id: String(pid), label: name, anchor }
}
