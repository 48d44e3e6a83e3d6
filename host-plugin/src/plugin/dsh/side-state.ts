import { excerpt, type Note, nameSome } from '../../protocol/index.ts'
import type { SideState } from '../conversation/entries.ts'
import { queuedPrompts } from './prompts.ts'
import { serviceFor } from './services.ts'
import type { Agent, Context } from './types.ts'

/** What going from `now` to `wanted` does to the state that DSH keeps beside the conversation. */
export function sideNotes(agent: Agent | undefined, now: SideState, wanted: SideState | undefined): Note[] {
  const notes: Note[] = []
  if (!wanted) return notes
  const queued = (agent ? queuedPrompts(agent) : []).map(({ content }) => {
    const text = content.find((block) => block.type === 'text')?.text ?? ''
    return `“${excerpt(text)}”`
  })
  if (queued.length > 0) notes.push({ kind: 'queued-prompts', subject: nameSome(queued) })
  if (JSON.stringify(now.todos) !== JSON.stringify(wanted.todos)) notes.push({ kind: 'todos-reset', subject: '' })
  if (now.planMode !== wanted.planMode)
    notes.push({ kind: wanted.planMode ? 'plan-mode-on' : 'plan-mode-off', subject: '' })
  if (now.goal?.objective !== wanted.goal?.objective) {
    if (now.goal) notes.push({ kind: 'goal-cleared', subject: now.goal.objective })
    if (wanted.goal) notes.push({ kind: 'goal-restored', subject: wanted.goal.objective })
  }
  return notes
}

/** Sets plan mode and the goal through their services. Call it between turns. */
export function resetSideState(ctx: Context, agent: Agent, now: SideState, wanted: SideState): void {
  if (now.planMode !== wanted.planMode) {
    const waiting = new Set(agent.inbox.nextStep)
    serviceFor(ctx, agent, 'planMode')?.set(agent, wanted.planMode)
    // DSH would tell the model of a switch that, in the conversation it now has, never happened.
    for (const message of agent.inbox.nextStep.filter((each) => !waiting.has(each))) agent.inbox.remove(message.id)
  }
  const goals = serviceFor(ctx, agent, 'goals')
  if (!goals || now.goal?.objective === wanted.goal?.objective) return
  const present = goals.get(agent)
  if (present) goals.clear(agent, present)
  // Paused, or DSH would set the agent to work on it at once.
  if (wanted.goal) goals.pause(agent, goals.create(agent, wanted.goal))
}

/** News of a job or a subagent waits in the inbox when its turn was stopped. It must not outlive a recall of that work. */
export function dropLateNews({ inbox }: Agent): void {
  const news = [...inbox.nextStep, ...inbox.nextTurn].filter(({ source }) =>
    /job|subagent|^agent-message$/.test(source.kind === 'plugin' ? source.plugin : source.kind),
  )
  for (const message of news) inbox.remove(message.id)
}
