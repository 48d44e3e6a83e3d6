import { createHash } from 'node:crypto'
import type { JsonValue } from '@deepseek-ai/dsh-session'
import { type Note, nameSome } from '../../protocol/index.ts'
import { argumentOf } from '../conversation/entries.ts'
import { type Node, pathTo } from '../conversation/nodes.ts'
import type { ConversationPlan } from '../conversation/plan.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { eventsOf } from './api/storage.ts'
import { type AnsweredCall, answeredCalls } from './calls.ts'
import { loseFeature } from './features.ts'
import { isSubagent } from './session-log.ts'
import { type Notice, noticeBeforeStep } from './step-notice.ts'
import type { Agent, Context } from './types.ts'

// A subagent is a session of its own, which a move of its parent does not reach, and DSH can neither cut nor delete it.
// What it must be told, and whether it is listed, is worked out from the parent's log, so it holds after a restart too.

const QUOTED_CHARS = 300
const NOTICE_ID = 'dsh-rewind-parent-moved'

interface Instruction {
  readonly subagentId: string
  readonly text: string
  readonly node: Node
}

/** A row of `list_agents`. `parent` is there in a list of all descendants. */
type Listed = { id: string; parent?: string } & JsonValue

function instructionsIn(nodes: readonly Node[]): Instruction[] {
  return answeredCalls(nodes).flatMap(({ call, failed, node }) => {
    if (call.name !== 'send_message' || failed) return []
    const subagentId = argumentOf(call, 'subagent_id') ?? argumentOf(call, 'agent_id')
    return subagentId ? { subagentId, text: argumentOf(call, 'message') ?? '', node } : []
  })
}

/** The call that started a subagent is the first whose answer names it. */
function startOf(calls: readonly AnsweredCall[], subagentId: string): AnsweredCall | undefined {
  return calls.find(({ call, answer }) => call.name !== 'list_agents' && answer.includes(subagentId))
}

/** The call that a subagent was working for at `time`: the latest instruction by then, or else its start. */
export function causeOfWork(timeline: Timeline, subagentId: string, time: number): Node | undefined {
  const instruction = instructionsIn(timeline.nodes).findLast(
    (each) => each.subagentId === subagentId && each.node.item.time <= time,
  )
  return (instruction ?? startOf(answeredCalls(timeline.nodes), subagentId))?.node
}

function labelOf(start: AnsweredCall | undefined): string | undefined {
  return start && argumentOf(start.call, 'description')
}

/** The agent's own subagents that are at work, or wait for work of their own. DSH unloads each one that is done. */
export function liveSubagents(ctx: Context, parent: Agent, timeline: Timeline): { id: string; label: string }[] {
  const children = ctx.agents
    .list()
    .filter(({ session: { header } }) => isSubagent(header) && header.parentSession === parent.id)
  const calls = children.length > 0 ? answeredCalls(timeline.nodes) : []
  return children.map(({ id }) => ({ id, label: labelOf(startOf(calls, id)) ?? '' }))
}

function withoutRecalled(timeline: Timeline, listed: readonly Listed[]): Listed[] {
  const path = new Set(pathTo(timeline.head))
  const calls = answeredCalls(timeline.nodes)
  const recalled = new Set<string | undefined>()
  // A parent is listed before its children.
  for (const { id, parent } of listed) {
    const start = startOf(calls, id)
    if (recalled.has(parent) || (start && !path.has(start.node))) recalled.add(id)
  }
  return listed.filter(({ id }) => !recalled.has(id))
}

/** What a subagent must be told of its parent's moves, unless its latest notice says just that. */
function noticeFor({ id, session }: Agent, parent: Timeline): Notice | undefined {
  const path = new Set(pathTo(parent.head))
  const withdrawn = instructionsIn(parent.nodes).filter((each) => each.subagentId === id && !path.has(each.node))
  const reverts = parent.moves.filter(({ from, to, time }) => from === to && time > session.header.createdAt)
  const facts = [...withdrawn.map(({ node }) => node.key), ...reverts.map(({ operationId }) => operationId)]
  const prefix = `${NOTICE_ID}:${createHash('sha256').update(facts.join()).digest('hex').slice(0, 16)}:`
  const told = eventsOf(session)
    .flatMap((event) => (event.type === 'user/message' ? event.data.id : []))
    .findLast((messageId) => messageId.startsWith(NOTICE_ID))
  if (told ? told.startsWith(prefix) : facts.length === 0) return undefined
  const quotes = withdrawn.map(({ text }) => `- ${JSON.stringify(text.slice(0, QUOTED_CHARS))}`)
  const standing =
    withdrawn.length > 0
      ? `These instructions above are withdrawn, and what you did for them may have been reverted. Disregard them, unless one is sent again below:\n${quotes.join('\n')}\nAll your other instructions stand.`
      : 'All the instructions above stand, but files may have been reverted or restored.'
  return {
    id: prefix + crypto.randomUUID(),
    text: `The user rewound the session that you work for. ${standing} Read a file again before you rely on it.`,
    summary: 'The parent session was rewound',
  }
}

/** Tells each subagent which of its instructions were recalled, and keeps those of recalled messages out of the list. */
export function followSubagents(ctx: Context, timelineOf: (agent: Agent) => Timeline | undefined): void {
  noticeBeforeStep(ctx, 'subagents', async (agent) => {
    const { header } = agent.session
    const parent = isSubagent(header) && header.parentSession ? ctx.agents.get(header.parentSession) : undefined
    const timeline = parent && timelineOf(parent)
    return timeline?.moves.length ? noticeFor(agent, timeline) : undefined
  })
  ctx.on('tools/post-execute', async ({ agent, name }, result, next) => {
    const decision = await next()
    if (name !== 'list_agents' || !agent || result.isError || decision.kind !== 'accept') return decision
    try {
      const timeline = timelineOf(agent)
      if (!timeline?.moves.length) return decision
      const value = withoutRecalled(timeline, (decision.value ?? result.value) as Listed[])
      return { kind: 'accept', value, additionalContexts: decision.additionalContexts }
    } catch (error) {
      loseFeature('subagents', error)
      return decision
    }
  })
}

/** Names the subagents that stay, and got an instruction in the part of the conversation that a move leaves. */
export function subagentNotes(timeline: Timeline, { left }: Pick<ConversationPlan, 'left'>): Note[] {
  const instructed = new Set(instructionsIn(left).map(({ subagentId }) => subagentId))
  if (instructed.size === 0) return []
  const calls = answeredCalls(timeline.nodes)
  const names = [...instructed].flatMap((id) => {
    const start = startOf(calls, id)
    if (start && left.includes(start.node)) return []
    return labelOf(start) ?? id
  })
  return names.length > 0 ? [{ kind: 'subagents-told', subject: nameSome(names) }] : []
}
