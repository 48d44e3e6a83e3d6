import type { Agent, Context } from '../host-plugin/src/plugin/dsh/types.ts'

export interface LogShape {
  readonly turns: number
  /** Tool steps in each turn. An answer follows them. */
  readonly steps: number
  /** Streamed pieces of each answer. */
  readonly chunks: number
  /** A `write` really runs, so that Rewind records it. A `read` is only logged. */
  readonly tool: 'write' | 'read'
}

const TEXT = 'const value = compute(input, options) // one line of a source file\n'.repeat(6)
const APPEND = { surfaceOp: 'append' }
const MODEL = { kind: 'model', provider: 'deepseek-official', model: 'deepseek-v4-flash' }

const message = (role: string, source: object, block: object) => ({
  id: crypto.randomUUID(),
  role,
  source,
  content: [block],
})

/**
 * Appends turns as the pinned DSH's loop would, without a model. The loop does not learn of them, so DSH must restart
 * before the session's next turn. Gives the milliseconds that each turn spent in `append`, its listeners included.
 */
export async function writeLog(
  ctx: Context,
  agent: Agent,
  { turns, steps, chunks, tool }: LogShape,
): Promise<number[]> {
  const { session } = agent
  const spent: number[] = []
  let time = 0
  const append = (type: string, data: object, placement?: object): number => {
    const start = performance.now()
    const { seq } = Reflect.apply(session.append, session, [type, data, placement])
    time += performance.now() - start
    return seq
  }
  const first = session.events.filter(({ type }) => type === 'turn/start').length + 1
  for (let turn = first; turn < first + turns; turn++) {
    time = 0
    append('turn/start', { turn })
    for (let step = 1; step <= steps + 1; step++) {
      const at = { turn, step }
      const reply = (block: object): number =>
        append('assistant/message', { ...at, message: message('assistant', MODEL, block) }, APPEND)
      append('step/start', at)
      if (step === 1)
        append('user/message', message('user', { kind: 'user' }, { type: 'text', text: `Task ${turn}` }), APPEND)
      if (step > steps) {
        for (let chunk = 0; chunk < chunks; chunk++)
          append('assistant/chunk', { ...at, chunk: { type: 'text-delta', index: 0, text: 'word ' } })
        reply({ type: 'text', text: 'word '.repeat(chunks) })
      } else {
        const callId = `call_${turn}_${step}`
        const args = { file_path: `src/file-${turn}-${step}.ts`, content: tool === 'write' ? TEXT + turn : undefined }
        const call = { name: tool, arguments: JSON.stringify(args) }
        reply({ type: 'tool-call', id: callId, ...call })
        const sourceEventSeqs = [append('tool/call', { ...at, callId, ...call })]
        const execution = { callId, name: tool, arguments: args, agent, signal: new AbortController().signal }
        const { content, isError } =
          tool === 'write'
            ? await ctx.tools.execute(execution as Parameters<Context['tools']['execute']>[0])
            : { content: [{ type: 'text', text: TEXT }], isError: false }
        if (isError) throw new Error(JSON.stringify(content))
        const result = { type: 'tool-result', toolCallId: callId, content, isError }
        const answer = message('user', { kind: 'tool', callId }, result)
        append('tool/result', { ...at, message: answer }, { ...APPEND, sourceEventSeqs })
      }
      append('step/end', at)
    }
    append('turn/end', { turn, reason: { kind: 'completed' } })
    spent.push(time)
  }
  await ctx.sessions.flush(session)
  return spent
}
