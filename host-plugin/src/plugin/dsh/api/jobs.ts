import type { JobSnapshot } from '@deepseek-ai/dsh-jobs'
import type { Agent, Context } from '../types.ts'

export type Job = Pick<JobSnapshot, 'id' | 'label' | 'status' | 'startedAt' | 'finishedAt'>

type Registry = NonNullable<Context['jobs']>

/** From 0.1.7 on, in place of `onJobDone`. With it, a session's id takes the place of its agent in every call. */
interface JobEvents {
  subscribe(
    filter: { owners: 'all' },
    listener: (event: { type: string; job?: { owner?: Agent['id'] } }) => void,
  ): () => void
}

function callerFor(jobs: Registry, agent: Agent): Agent {
  return 'events' in jobs ? (agent.id as unknown as Agent) : agent
}

export function ownJobs(ctx: Context, agent: Agent): Job[] {
  const jobs = ctx.get('jobs')
  const listed: (JobSnapshot & { owner?: string })[] = jobs?.list(callerFor(jobs, agent)) ?? []
  return listed.filter((job) => (job.owner ?? job.ownerSession) === agent.id)
}

/** The agent's own jobs that have not ended. */
export function liveJobs(ctx: Context, agent: Agent): Job[] {
  return ownJobs(ctx, agent).filter(({ status }) => status === 'running' || status === 'stopping')
}

export async function stopJob(ctx: Context, agent: Agent, { id }: Job, reason: string, waitMs: number): Promise<void> {
  const jobs = ctx.get('jobs')
  if (!jobs) return
  jobs.kill(id, callerFor(jobs, agent), reason)
  await jobs.wait(id, waitMs, callerFor(jobs, agent))
}

export function onJobEnd(ctx: Context, listener: (owner: Agent) => void): void {
  const tell = (owner: Agent | undefined): void => owner && listener(owner)
  ctx.inject(['jobs'], (inner) => {
    const { events } = inner.jobs as { events?: JobEvents }
    if (events) {
      inner.effect(() =>
        events.subscribe({ owners: 'all' }, ({ type, job }) => {
          if (type === 'settled' && job?.owner) tell(ctx.agents.get(job.owner))
        }),
      )
    } else if ('onJobDone' in inner.jobs) inner.effect(() => inner.jobs.onJobDone((_, owner) => tell(owner)))
  })
}
