import { type Node, pathTo } from '../conversation/nodes.ts'
import { type Job, ownJobs } from './api/jobs.ts'
import { answeredCalls } from './calls.ts'
import { textIn } from './messages.ts'
import type { SessionLog } from './session-log.ts'
import { noticeBeforeStep } from './step-notice.ts'
import { causeOfWork } from './subagents.ts'
import type { Agent, Context } from './types.ts'

// DSH tells the model once that a job has ended or a subagent has answered. If that was in turns that a move took away,
// and the start of the work stays, the model would wait for it for ever.

const LABEL_CHARS = 200

/** What the model reads, or is about to read, from DSH and plugins. */
type Heard = readonly { readonly text: string; readonly time: number }[]

function endedJobs(jobs: readonly Job[], path: readonly Node[], heard: Heard): string[] {
  const calls = answeredCalls(path)
  return jobs.flatMap(({ id, label, status, startedAt, finishedAt }) => {
    if (finishedAt === undefined) return []
    const names = (text: string): boolean => text.split(/[^\w-]+/).includes(id)
    // DSH numbers jobs anew after a restart.
    const later = calls.filter(({ node }) => node.item.time >= startedAt)
    const started = later.some(({ answer }) => answer.startsWith('started') && names(answer))
    // DSH sends no news of a job that the model has killed, or whose end it has read.
    const seen = later.some(
      ({ call, node }) => names(call.arguments) && (call.name === 'job_kill' || node.item.time >= finishedAt),
    )
    if (!started || seen || heard.some(({ text, time }) => time >= finishedAt && names(text))) return []
    return `The background job ${id} (${JSON.stringify(label.slice(0, LABEL_CHARS))}) has ended (${status}).`
  })
}

function subagentResults({ timeline, subagentNews }: SessionLog, path: readonly Node[], heard: Heard): string[] {
  return [...subagentNews.values()].flatMap((news) => {
    if (heard.some(({ text, time }) => time >= news.time && text.includes(news.text))) return []
    const cause = causeOfWork(timeline, news.subagentId, news.time)
    return cause && path.includes(cause) ? news.text : []
  })
}

/** Tells the model again, at the first step after a move, what earlier work has come to. */
export function repeatLostNews(ctx: Context, logOf: (agent: Agent) => SessionLog | undefined): void {
  /** How many moves the session had made at its latest step. */
  const checked = new WeakMap<Agent, number>()
  noticeBeforeStep(ctx, 'news', async (agent, _, messages) => {
    const log = logOf(agent)
    if (!log || log.timeline.moves.length === (checked.get(agent) ?? 0)) return undefined
    checked.set(agent, log.timeline.moves.length)
    const path = pathTo(log.timeline.head)
    const arriving = [...messages, ...agent.inbox.nextStep, ...agent.inbox.nextTurn]
    const heard = [
      ...path.flatMap(({ item }) => (item.role === 'context' ? item : [])),
      ...arriving.map(({ content }) => ({ text: textIn(content, '\n'), time: Number.POSITIVE_INFINITY })),
    ]
    const news = [...endedJobs(ownJobs(ctx, agent), path, heard), ...subagentResults(log, path, heard)]
    if (news.length === 0) return undefined
    return { id: crypto.randomUUID(), text: news.join('\n\n'), summary: 'Earlier background work has ended' }
  })
}
