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

/** DSH's read-before-edit policy would otherwise refuse to write a file that it saw and a recall removed. */
export async function forgetFiles(ctx: Context, agent: Agent, paths: readonly string[]): Promise<void> {
  const fs = serviceFor(ctx, agent, 'fs')
  const forget = async (path: string): Promise<void> => {
    // It cannot be resolved where a folder above it has become a file, and then it cannot be written either.
    const target = await fs?.resolve(path).catch(() => undefined)
    if (target) ctx.emit('fs/observed', target, { kind: 'absent' }, { agent })
  }
  await Promise.all(paths.map(forget))
}
