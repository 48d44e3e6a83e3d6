import { execFile } from 'node:child_process'
import { promisify } from 'node:util'

export const name = 'windows-script-plugin'
export const inject = ['tools']

/** PowerShell does not run under Wine. Rewind watches a tool that it does not know as it watches a shell. */
export function apply(ctx) {
  ctx.tools.register({
    name: 'node_script',
    description: 'Runs JavaScript in a process of its own.',
    parameters: { type: 'object', properties: { code: { type: 'string' } } },
    output: { schema: { type: 'string' }, render: () => [{ type: 'text', text: 'Done.' }] },
    async execute({ code }, { agent }) {
      await promisify(execFile)(process.execPath, ['--eval', code], { cwd: agent.session.header.cwd })
      return 'Done.'
    },
  })
}
