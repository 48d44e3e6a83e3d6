import type { Note } from '../../protocol/index.ts'
import type { ConversationPlan } from '../conversation/plan.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { repeatLostNews } from './lost-news.ts'
import { followShell, shellNotes } from './persistent-shell.ts'
import { followReadRecord } from './read-record.ts'
import { isSubagent, type SessionLog } from './session-log.ts'
import type { Sessions } from './sessions.ts'
import { followSubagents, subagentNotes } from './subagents.ts'
import { isKnownFormat } from './support.ts'
import type { Agent, Context } from './types.ts'

/**
 * Makes what an agent believes follow its conversation: the files that it has read, its jobs, its subagents and its
 * persistent shell. Each is compared with the timeline when the agent next relies on it. So a move of any kind has nothing to
 * reset, and a crash can leave no reset half done.
 */
export function followBeliefs(ctx: Context, sessions: Sessions): void {
  /** Only the conversation of a root session is ever moved. */
  const logOf = (agent: Agent): SessionLog | undefined => {
    const { header } = agent.session
    return isKnownFormat(header) && !isSubagent(header) ? sessions.logOf(agent) : undefined
  }
  const timelineOf = (agent: Agent): Timeline | undefined => logOf(agent)?.timeline
  followReadRecord(ctx, timelineOf)
  followSubagents(ctx, timelineOf)
  followShell(ctx, timelineOf)
  repeatLostNews(ctx, logOf)
}

/** What a plan must say about the beliefs that its move cannot take back. */
export function beliefNotes(
  agent: Agent | undefined,
  timeline: Timeline,
  plan: Pick<ConversationPlan, 'left' | 'entered'>,
): Note[] {
  return [...subagentNotes(timeline, plan), ...shellNotes(agent, plan)]
}
