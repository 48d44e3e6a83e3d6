import { homedir } from 'node:os'
import { resolve } from 'node:path'
import { messageOf } from '../../protocol/index.ts'
import { dsh, optional } from './library.ts'
import type { Agent, Context } from './types.ts'

/** The quarantine lies there, and must be found on any DSH. */
export function dshHome(): string {
  return optional.resolveDshHome?.() ?? resolve(process.env.DSH_HOME?.trim() || resolve(homedir(), '.dsh'))
}

export function dshVersions(): { dsh: string | undefined; logFormat: number | undefined } {
  return { dsh: optional.release, logFormat: dsh.SESSION_FORMAT_VERSION }
}

/** Runs `task` once the other plugins have loaded, and at the latest as the first agent appears. */
export function afterStartup(ctx: Context, task: () => void): void {
  let due = true
  const once = (): void => {
    if (!due) return
    due = false
    task()
  }
  ctx.effect(() => () => {
    due = false
  })
  ctx.on('agent/created', once, { prepend: true })
  const loader = ctx.get('loader') as { await(): Promise<unknown> } | undefined
  if (ctx.agents.list().length > 0) once()
  else loader?.await().then(once, once)
}

export interface AgentListener {
  opened?(agent: Agent): void
  closed?(agent: Agent): void
  statusChanged?(agent: Agent): void
}

/** Follows the agents, subagents and those already there included. */
export function watchAgents(ctx: Context, listener: AgentListener, onError: (error: unknown) => void): void {
  const tell =
    (what: keyof AgentListener) =>
    ({ agent }: { agent: Agent }): void => {
      try {
        listener[what]?.(agent)
      } catch (error) {
        onError(error)
      }
    }
  ctx.on('agent/created', tell('opened'))
  ctx.on('agent/disposed', tell('closed'))
  ctx.on('agent/status', tell('statusChanged'))
  for (const agent of ctx.agents.list()) tell('opened')({ agent })
}

export function flush(ctx: Context, agent: Agent): Promise<unknown> {
  return ctx.sessions.flush(agent.session)
}

export interface Command {
  readonly name: string
  readonly description: string
  readonly hint: string
  /** Calls `listener` whenever `description` has changed. */
  onReworded(listener: () => void): void
  /** Gives the answer, or throws the refusal. */
  run(agent: Agent, input: string, signal: AbortSignal): Promise<string>
}

export function registerCommand(ctx: Context, command: Command): void {
  const { name, hint, run } = command
  const register = () =>
    ctx.get('commands')?.register({
      name,
      description: command.description,
      input: { hint },
      handler: ({ agent, rawInput, signal }) =>
        run(agent, rawInput, signal).then(
          (text) => ({ kind: 'success', text }),
          (error: unknown) => ({ kind: 'error', text: messageOf(error) }),
        ),
    })
  let remove = register()
  command.onReworded(() => {
    remove?.()
    remove = register()
  })
}
