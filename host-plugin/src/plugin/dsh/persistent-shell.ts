import type { TerminalSessionId } from '@deepseek-ai/dsh-terminal'
import type { ToolDefinition, ToolRunContext } from '@deepseek-ai/dsh-tools'
import { messageOf, type Note } from '../../protocol/index.ts'
import { type Node, pathTo } from '../conversation/nodes.ts'
import type { ConversationPlan } from '../conversation/plan.ts'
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
/** A program that the agent left waiting for input takes our command for its own, and never answers. */
const RESTORE_MS = 5000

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

/** The tool gives its terminal no name. */
function terminalsOf(ctx: Context, agent: Agent): TerminalSessionId[] {
  const terminals = serviceFor(ctx, agent, 'terminals')?.list(agent) ?? []
  return terminals.flatMap(({ sessionId, name }) => (name === undefined ? sessionId : []))
}

async function restart(ctx: Context, agent: Agent, shell: Shell, signal: AbortSignal): Promise<void> {
  const terminals = serviceFor(ctx, agent, 'terminals')
  for (const id of terminalsOf(ctx, agent)) await terminals?.kill(agent, id, 'the user rewound the session')
  // The tool learns that its terminal is gone from a command that fails. That must not be the model's.
  await run(shell, agent, 'cd .', signal).catch(() => {})
}

/** Answers whether the shell now has the state that `wanted` left it in. */
async function goBack(shell: Shell, agent: Agent, wanted: Node | undefined, signal: AbortSignal): Promise<boolean> {
  if (shell.tool.name !== 'bash') return wanted === shell.last
  // Also where no command left the conversation, since the move may have replaced the shell's folder.
  const command = `${saving(slotOf(shell.last))}; ${restoring(slotOf(wanted))}`
  const deadline = AbortSignal.any([signal, AbortSignal.timeout(RESTORE_MS)])
  return (await run(shell, agent, command, deadline).catch(() => '')).includes(RESTORED)
}

/** Makes the agent's persistent shell, if it has one, follow the conversation. */
export function followShell(ctx: Context, timelineOf: (agent: Agent) => Timeline | undefined): void {
  /** Gives the tool's answer if it found the shell dead. That answer is the model's, whose command must then not run. */
  async function save(agent: Agent, name: string, signal: AbortSignal): Promise<string | undefined> {
    const tool = persistentTool(ctx, agent, name)
    const timeline = tool && timelineOf(agent)
    const step = timeline?.step?.node
    if (!tool || !step) return undefined
    const shell = shells.get(agent) ?? { tool, steps: [], last: undefined, moves: timeline.moves.length }
    shells.set(agent, shell)
    if (shell.last === step) return undefined
    const slot = slotOf(shell.last)
    shell.steps.push(step)
    shell.last = step
    if (name !== 'bash') return undefined
    const wasOpen = terminalsOf(ctx, agent).length > 0
    const answer = await run(shell, agent, saving(slot), signal).catch(messageOf)
    return wasOpen && terminalsOf(ctx, agent).length === 0 ? answer : undefined
  }

  ctx.on('tools/execute', async ({ agent, name, signal }, next) => {
    const text = agent && (await save(agent, name, signal).catch((error) => void loseFeature('shell', error)))
    return text ? { isError: false, value: text, content: [{ type: 'text', text }] } : next()
  })
  noticeBeforeStep(ctx, 'shell', async (agent, signal) => {
    const shell = shells.get(agent)
    const timeline = shell && timelineOf(agent)
    if (!shell || !timeline || shell.moves === timeline.moves.length) return undefined
    const path = new Set(pathTo(timeline.head))
    const wanted = shell.steps.findLast((step) => path.has(step))
    const asBefore = await goBack(shell, agent, wanted, signal)
    // A step that is cancelled tells the model nothing, so the next one tries again.
    if (signal.aborted) return undefined
    if (!asBefore) await restart(ctx, agent, shell, signal)
    shell.last = wanted
    shell.moves = timeline.moves.length
    // A conversation that has not used the shell expects a fresh one.
    if (asBefore || !wanted) return undefined
    return { id: crypto.randomUUID(), text: RESET_NOTICE, summary: 'The shell was restarted' }
  })
}

export function shellNotes(
  agent: Agent | undefined,
  { left, entered }: Pick<ConversationPlan, 'left' | 'entered'>,
): Note[] {
  const shell = agent && shells.get(agent)
  if (!shell || shell.tool.name === 'bash') return []
  const crossed = new Set([...left, ...entered])
  return shell.steps.some((step) => crossed.has(step)) ? [{ kind: 'shell-reset', subject: '' }] : []
}
