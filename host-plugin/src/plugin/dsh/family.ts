import { setTimeout as sleep } from 'node:timers/promises'
import { type Job, liveJobs, stopJob } from './api/jobs.ts'
import { isSubagent } from './session-log.ts'
import type { Agent, Context } from './types.ts'

const STOP_ROUNDS = 20
const JOB_STOP_MS = 10_000
/** A subagent that DSH keeps after its work has no news on the way, and must not hold up a recall for good. */
const NEWS_MS = 10_000
/** DSH logs this object as the turn's end. An aborted `fetch` would add a stack to it, and DSH then leaves the turn open. */
const BY_USER = Object.freeze({ kind: 'user' })

/** A root agent with its subagents and background jobs. */
export class Families {
  private readonly ctx: Context
  /** Kept from each subagent's start, as one in between may be disposed first. */
  private readonly roots = new WeakMap<Agent, Agent>()
  /** The subagents whose parents have yet to hear of their end, by run. */
  private readonly unreported = new Map<string, { root: Agent; reported: PromiseWithResolvers<void> }>()

  constructor(ctx: Context) {
    this.ctx = ctx
    ctx.on('subagent/start', ({ runId, id }) => {
      const agent = ctx.agents.get(id)
      if (agent) this.unreported.set(runId, { root: this.rootOf(agent), reported: Promise.withResolvers() })
    })
    ctx.on('subagent/end', ({ runId }) => {
      this.unreported.get(runId)?.reported.resolve()
      this.unreported.delete(runId)
    })
  }

  rootOf(agent: Agent): Agent {
    const { header } = agent.session
    const parent = isSubagent(header) && header.parentSession && this.ctx.agents.get(header.parentSession)
    const root = this.roots.get(agent) ?? (parent ? this.rootOf(parent) : agent)
    this.roots.set(agent, root)
    return root
  }

  runningSubagents(root: Agent): Agent[] {
    return this.members(root).filter((agent) => agent !== root && agent.status === 'running')
  }

  runningJobs(root: Agent): Job[] {
    return this.members(root).flatMap((agent) => liveJobs(this.ctx, agent))
  }

  /** Names what is working, or gives `undefined`. */
  busy(root: Agent): string | undefined {
    const working = [
      ...(root.status === 'running' ? ['a turn'] : []),
      ...this.runningSubagents(root).map((agent) => `subagent ${agent.id}`),
      ...this.runningJobs(root).map((job) => `job ${job.id}: ${job.label.slice(0, 80)}`),
    ]
    return working.length > 0 ? working.join(', ') : undefined
  }

  /** A subagent is idle for a moment before its result wakes the root. A recall in that moment would get the result. */
  async newsDelivered(root: Agent): Promise<void> {
    const due = [...this.unreported.values()].filter((run) => run.root === root)
    if (due.length === 0 || this.busy(root)) return
    await Promise.race([Promise.all(due.map(({ reported }) => reported.promise)), sleep(NEWS_MS, 0, { ref: false })])
  }

  /** Ends all of it. Whatever ends wakes its parent with the news, so this goes round until all is still. */
  async stop(root: Agent): Promise<void> {
    for (let round = 0, still = 0; still < 2 && round < STOP_ROUNDS; round++) {
      still = this.busy(root) ? 0 : still + 1
      const members = this.members(root)
      const ending = members.flatMap((agent) =>
        liveJobs(this.ctx, agent).map((job) => stopJob(this.ctx, agent, job, 'stopped for a recall', JOB_STOP_MS)),
      )
      for (const agent of members) if (agent.status === 'running') agent.cancel(BY_USER, { keepInbox: agent === root })
      await Promise.all([...ending, ...members.map((agent) => agent.whenIdle())])
      await this.newsDelivered(root)
      await sleep(10)
    }
  }

  private members(root: Agent): Agent[] {
    return this.ctx.agents.list().filter((agent) => this.rootOf(agent) === root)
  }
}
