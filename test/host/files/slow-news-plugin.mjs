// A slow disk under a subagent that has ended, which delays the news that DSH then gives its parent.
export const name = 'slow-news'

export function apply(ctx) {
  ctx.on('session/flush', async ({ header, events }) => {
    if (header.origin === 'subagent' && events.at(-1).type === 'turn/end')
      await new Promise((resolve) => setTimeout(resolve, 500))
  })
}
