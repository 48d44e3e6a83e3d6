import { fileURLToPath } from 'node:url'
import { serviceFor } from './services.ts'
import type { Agent, Context } from './types.ts'

const local = new WeakMap<Agent, Promise<boolean>>()

/** Whether the agent's file system is this machine's: only then does it have this plugin's own file. */
export function isLocal(ctx: Context, agent: Agent): Promise<boolean> {
  const probe = async (): Promise<boolean> => {
    const fs = serviceFor(ctx, agent, 'fs')
    return !fs || (await fs.stat(await fs.resolve(fileURLToPath(import.meta.url)))) !== undefined
  }
  const answer = local.get(agent) ?? probe().catch(() => false)
  local.set(agent, answer)
  return answer
}
