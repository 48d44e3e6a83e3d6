import { existsSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '../../../host-plugin/src/plugin/dsh/types.ts'

export const name = 'files-test-plugin'
export const inject = ['tools', 'fs', 'agents', 'subagents']

const DONE = { schema: { type: 'string' as const }, render: () => [{ type: 'text' as const, text: 'Done.' }] }

/** With `remote`, the agent's file system lacks this machine's programs, as one in a sandbox elsewhere does. */
export function apply(ctx: Context, { remote = false } = {}): void {
  if (remote) {
    const { stat } = ctx.fs
    ctx.fs.stat = function (target, ...rest) {
      return this.processPath(target).includes('node_modules')
        ? Promise.resolve(undefined)
        : stat.call(this, target, ...rest)
    }
  }
  ctx.tools.register({
    name: 'generate',
    description: 'Writes a file, and may run beside other calls.',
    parameters: { type: 'object', properties: { path: { type: 'string' }, waitMs: { type: 'number' } } },
    output: DONE,
    isConcurrencySafe: () => true,
    async execute(args) {
      const { path, waitMs } = args as { path: string; waitMs: number }
      await sleep(waitMs)
      writeFileSync(path, 'generated')
      return 'Done.'
    },
  })
  // As the later releases' patch tool does, these announce each path to DSH before they write it.
  for (const name of ['apply_patch', 'future_editor']) {
    ctx.tools.register({
      name,
      description: 'Adds and deletes files.',
      parameters: { type: 'object', properties: { input: { type: 'string' } } },
      output: DONE,
      async execute(args, exec) {
        for (const [, verb, path = ''] of (args as { input: string }).input.matchAll(/(Add|Delete) File: (.+)/g)) {
          const intent = (verb === 'Add' ? 'fs/write-intent' : 'fs/delete-intent') as 'fs/write-intent'
          await ctx.waterfall(intent, await ctx.fs.resolve(path), exec, () => undefined)
          if (verb === 'Add') writeFileSync(path, 'added')
          else rmSync(path)
        }
        return 'Done.'
      },
    })
  }
  const parameters = { type: 'object', properties: {} }
  ctx.tools.register({
    name: 'subagent_oar',
    description: 'Starts an agent.',
    parameters,
    output: DONE,
    execute: async () => 'Done.',
  })

  // A subagent of another process, which fails after it has begun.
  ctx.subagents.registerProvider({
    name: 'elsewhere',
    capabilities: { outputSchema: false, depthLimit: false, toolFilter: false, persona: false },
    inheritsParentContext: false,
    start: async () => ({
      id: crypto.randomUUID() as never,
      localAgent: undefined,
      result: Promise.resolve({ output: [], stopReason: 'error' }),
      dispose: async () => {},
    }),
  })
  ctx.tools.register({
    name: 'spawn_teammate',
    description: 'Runs a subagent in another process.',
    parameters,
    output: DONE,
    async execute(_, { agent, signal }) {
      const run = await ctx.subagents.start('elsewhere', { prompt: [], parent: agent as never, signal })
      throw new Error((await run.result).stopReason)
    },
  })

  // A subagent works where the workspace's link `worktree` leads, if there is one.
  const { create } = ctx.agents
  ctx.agents.create = function (options) {
    const link = join(options.meta?.cwd ?? '', 'worktree')
    const isMoved = options.meta?.origin === 'subagent' && existsSync(link)
    return create.call(this, isMoved ? { ...options, meta: { ...options.meta, cwd: realpathSync(link) } } : options)
  }
}
