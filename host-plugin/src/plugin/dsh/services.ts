import type { Agent, Context } from './types.ts'

/** A service as the agent's own tools see it: its preset may have mounted one for itself. */
export function serviceFor<K extends string & keyof Context>(
  ctx: Context,
  agent: Agent,
  name: K,
): Context[K] | undefined {
  return ctx.get('agentPresets')?.serviceFor(agent, name) ?? ctx.get(name)
}
