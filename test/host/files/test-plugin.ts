import { writeFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Context } from '../../../host-plugin/src/plugin/dsh/types.ts'

export const name = 'files-test-plugin'
export const inject = ['tools', 'fs']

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
    output: { schema: { type: 'string' }, render: () => [{ type: 'text', text: 'Done.' }] },
    isConcurrencySafe: () => true,
    async execute(args) {
      const { path, waitMs } = args as { path: string; waitMs: number }
      await sleep(waitMs)
      writeFileSync(path, 'generated')
      return 'Done.'
    },
  })
}
