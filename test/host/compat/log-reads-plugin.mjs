// Adds the command `/reads`, which tells how many copies of the whole log DSH has handed out since its last use.
export const name = 'reads'
export const inject = ['commands']

export function apply(ctx) {
  const copies = new Set()
  ctx.on('agent/created', ({ agent: { session } }) => {
    const get = () => {
      const events = Reflect.get(Object.getPrototypeOf(session), 'events', session)
      copies.add(events)
      return events
    }
    Object.defineProperty(session, 'events', { get })
  })
  ctx.commands.register({
    name,
    description: 'Count',
    handler() {
      const text = String(copies.size)
      copies.clear()
      return { kind: 'success', text }
    },
  })
}
