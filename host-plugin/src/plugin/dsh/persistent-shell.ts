import type { ToolDefinition, ToolRunContext } from '@deepseek-ai/dsh-tools'
import type { Note } from '../../protocol/index.ts'
import type { Journey } from '../conversation/journey.ts'
import { type Node, pathTo } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { RESTORED, restoring, saving } from './bash-state.ts'
import { loseFeature } from './features.ts'
import { serviceFor } from './services.ts'
import { noticeBeforeStep } from './step-notice.ts'
import type { Agent, Context } from './types.ts'

// Under a preset such as `minimal`, all of an agent's commands run in one shell, which keeps its folder and variables.
// Bash saves its state before each step that uses it, and after a move goes back to the state of that conversation, so a
// server that an earlier message started in it runs on. PowerShell, and a bash that cannot go back, are restarted.

const RESET_NOTICE =
  'The user rewound the session, and the persistent shell was restarted. Your next command starts in the workspace ' +
  'with a fresh environment. What was running in the shell has ended.'

interface Shell {
  readonly tool: ToolDefinition
  /** The steps that used it, on every branch, oldest first. */
  readonly steps: Node[]
  /** The step whose outcome the shell holds; none while it is in its first state. */
  last: Node | undefined
  /** How many moves the session had made when the shell last matched the conversation. */
  moves: number
}

const shells = new WeakMap<Agent, Shell>()

function slotOf(step: Node | undefined): string {
  return String(step?.ordinal ?? 'first')
}

/** The shell tools that start a process for each command also take a description, a folder and more. */
function persistentTool(ctx: Context, agent: Agent, name: string): ToolDefinition | undefined {
  const tool = name === 'bash' || name === 'pwsh' ? ctx.tools.get(name, agent) : undefined
  const parameters = Object.keys(tool?.parameters.properties ?? {})
  return parameters.join() === 'command' && serviceFor(ctx, agent, 'terminals') ? tool : undefined
}

/** Through the tool's own body, which queues it behind other commands and writes nothing to the session. */
async function run({ tool }: Shell, agent: Agent, command: string, signal: AbortSignal): Promise<string> {
  return String(await tool.execute({ command }, { agent, signal } as ToolRunContext))
}

async function restart(ctx: Context, agent: Agent, shell: Shell, signal: AbortSignal): Promise<void> {
  const terminals = serviceFor(ctx, agent, 'terminals')
  for (const { sessionId, name } of terminals?.list(agent) ?? [])
    if (name === undefined) await terminals?.kill(agent, sessionId, 'the user rewound the session')
  // The tool learns that its terminal is gone from a command that fails. That must not be the model's.
  await run(shell, agent, 'cd .', signal).catch(() => {})
}

/** Gives the notice for the model, if the shell is not as it was in the present conversation. */
async function putRight(
  ctx: Context,
  agent: Agent,
  timeline: Timeline,
  signal: AbortSignal,
): Promise<string | undefined> {
  const shell = shells.get(agent)
  if (!shell || shell.moves === timeline.moves.length) return undefined
  const path = new Set(pathTo(timeline.head))
  const wanted = shell.steps.findLast((step) => path.has(step))
  // Bash goes through this also where no command left the conversation: the move may have replaced its folder.
  const asBefore =
    shell.tool.name === 'bash'
      ? (await run(shell, agent, `${saving(slotOf(shell.last))}; ${restoring(slotOf(wanted))}`, signal)).includes(
          RESTORED,
        )
      : wanted === shell.last
  if (!asBefore) await restart(ctx, agent, shell, signal)
  shell.last = wanted
  shell.moves = timeline.moves.length
  return asBefore || !wanted ? undefined : RESET_NOTICE
}

/** Makes the agent's persistent shell, if it has one, follow the conversation. */
export function followShell(ctx: Context, timelineOf: (agent: Agent) => Timeline | undefined): void {
  async function beforeCommand(agent: Agent, name: string, signal: AbortSignal): Promise<void> {
    const tool = persistentTool(ctx, agent, name)
    const timeline = tool && timelineOf(agent)
    const step = timeline?.step?.node
    if (!tool || !step) return
    const shell = shells.get(agent) ?? { tool, steps: [], last: undefined, moves: timeline.moves.length }
    shells.set(agent, shell)
    if (shell.last === step) return
    const slot = slotOf(shell.last)
    shell.steps.push(step)
    shell.last = step
    if (name === 'bash') await run(shell, agent, saving(slot), signal)
  }

  ctx.on('tools/execute', async ({ agent, name, signal }, next) => {
    if (agent) await beforeCommand(agent, name, signal).catch((error) => signal.aborted || loseFeature('shell', error))
    return next()
  })
  noticeBeforeStep(ctx, 'shell', async (agent, signal) => {
    const timeline = shells.has(agent) ? timelineOf(agent) : undefined
    const text = timeline && (await putRight(ctx, agent, timeline, signal))
    return text ? { id: crypto.randomUUID(), text, summary: 'The shell was restarted' } : undefined
  })
}

export function shellNotes(agent: Agent | undefined, { left, entered }: Pick<Journey, 'left' | 'entered'>): Note[] {
  const shell = agent && shells.get(agent)
  if (!shell || shell.tool.name === 'bash') return []
  const crossed = new Set([...left, ...entered])
  return shell.steps.some((step) => crossed.has(step)) ? [{ kind: 'shell-reset', subject: '' }] : []
}
