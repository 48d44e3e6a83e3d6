// Another plugin in the same DSH. It adds the command `/probe`, which uses DSH and `ctx.rewind` from the inside.
export const name = 'probe'
export const inject = ['commands', 'llm', 'sessions', 'tokenMeter']

const note = (content, source) => ({ id: crypto.randomUUID(), role: 'user', content, source })

export function apply(ctx) {
  const probes = {
    /** Sends the conversation as it stands, without adding to it. */
    async request({ session }) {
      const { config, system, tools } = session.requestHeader()
      const request = { ...config, system, tools, sessionId: session.id, messages: session.deriveMessages() }
      for await (const _ of ctx.llm.stream(request));
      return null
    },
    tokens: ({ session }) => ctx.tokenMeter.measure(session).surfaceTokens,
    fold: (agent) =>
      ctx
        .get('rewind')
        .rewind(agent, new AbortController().signal)
        .catch((error) => ({ code: error.code })),
    append: ({ session }) =>
      session.append('user/message', note([{ type: 'text', text: 'Aside.' }], { kind: 'plugin', plugin: name }), {
        surfaceOp: 'append',
      }).seq,
    /** Replaces the last tool result with a note, which leaves its call unanswered. */
    orphan({ session }) {
      const seq = session.surface.nodes.findLast((node) => session.events[node].type === 'tool/result')
      const message = note([{ type: 'text', text: 'Gone.' }], { kind: 'plugin', plugin: name })
      return session.append('user/message', message, {
        surfaceOp: { op: 'replace', start: seq, end: seq },
        sourceEventSeqs: [seq],
      }).seq
    },
    /** Kills DSH as soon as the next turn to end is on disk. */
    crash() {
      ctx.on('session/event', (session, { type }) => {
        if (type === 'turn/end')
          queueMicrotask(() => ctx.sessions.flush(session).then(() => process.kill(process.pid, 'SIGKILL')))
      })
      return null
    },
    goal: (agent) => ctx.get('goals').get(agent) ?? null,
  }
  ctx.commands.register({
    name,
    description: 'Probe',
    input: { hint: 'name' },
    handler: async ({ agent, rawInput }) => ({
      kind: 'success',
      text: JSON.stringify(await probes[rawInput.trim()](agent)),
    }),
  })
}
