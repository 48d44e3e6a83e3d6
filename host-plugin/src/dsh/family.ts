import { type Job, liveJobs, stopJob } from './api/jobs.ts'
import { isSubagent } from './session-log.ts'
import type { Agent, Context } from './types.ts'

const STOP_ROUNDS = 20
const JOB_STOP_MS = 10_000

/** A root agent with its subagents and background jobs. */
export class Families {
  private readonly ctx: Context
  /** Kept from each subagent's start, as one in between may be disposed first. */
  private readonly roots = new WeakMap<Agent, Agent>()

  constructor(ctx: Context) {
    this.ctx = ctx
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

  /** Ends all of it. Whatever ends wakes its parent with the news, so this goes round until all is still. */
  async stop(root: Agent): Promise<void> {
    for (let round = 0, still = 0; still < 2 && round < STOP_ROUNDS; round++) {
      still = this.busy(root) ? 0 : still + 1
      const members = this.members(root)
      const ending = members.flatMap((agent) =>
        liveJobs(this.ctx, agent).map((job) => stopJob(this.ctx, agent, job, 'stopped for a recall', JOB_STOP_MS)),
      )
      for (const agent of members)
        if (agent.status === 'running') agent.cancel({ kind: 'user' }, { keepInbox: agent === root })
      await Promise.all([...ending, ...members.map((agent) => agent.whenIdle())])
      await new Promise((resolve) => setTimeout(resolve, 10))
    }
  }

  private members(root: Agent): Agent[] {
    return this.ctx.agents.list().filter((agent) => this.rootOf(agent) === root)
  }
}
