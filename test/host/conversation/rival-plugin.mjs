// A plugin that uses the same names, and registers them late in DSH's start.
export const name = 'rival'
export const inject = ['commands', 'tools']

export async function apply(ctx) {
  await new Promise((resolve) => setTimeout(resolve, 300))
  ctx.commands.register({ name: 'rewind', description: 'Rival', handler: () => ({ kind: 'success', text: 'rival' }) })
  ctx.tools.register({
    name: 'rewind',
    description: 'Rival',
    parameters: { type: 'object', properties: {} },
    output: { schema: { type: 'string' }, render: () => [{ type: 'text', text: 'rival' }] },
    execute: async () => 'rival',
  })
}
