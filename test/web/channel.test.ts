import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import * as fc from 'fast-check'
import {
  because,
  METHODS,
  PAGE_METHODS,
  type PageInfo,
  type PageReply,
  PageView,
} from '../../host-plugin/src/protocol/index.ts'
import { say, scratch, useDsh } from '../rig/index.ts'

const WORDS = /\b[MAR]\d+x\b/g

describe("the page's channel", () => {
  const rig = useDsh()
  const ask = (method: string, params: object = {}) => rig.dsh.api<PageReply>(method, params, '/dsh-rewind')
  const resultOf = (reply: PageReply): unknown =>
    'result' in reply ? reply.result : assert.fail(JSON.stringify(reply))

  it('leaves showing what the model is sent, each message once, through any run of moves and folds', async () => {
    const session = await rig.session()
    const command = fc.constantFrom(
      '',
      '',
      '1',
      '2',
      '3',
      'undo',
      'undo',
      'switch 1',
      'switch 2',
      'fold 1',
      'fold 2',
      'unfold',
    )
    const succeeded = new Set<string | undefined>()
    const rounds = await fc.sample(fc.array(command, { minLength: 1, maxLength: 4 }), { seed: 8, numRuns: 24 })
    for (const [round, commands] of rounds.entries()) {
      for (const [index, line] of commands.filter(Boolean).entries()) {
        rig.model.reset()
        rig.model.script(say(`R${round}${index}x`))
        if ((await session.command(`/rewind ${line}`)).kind === 'success')
          succeeded.add(line.match(/[a-z]+/)?.[0] ?? 'recall')
      }
      rig.model.reset()
      const request = await session.turn(`M${round}x`, say(`A${round}x ${'and so on '.repeat(100)}`))
      // A report quotes the messages that it covers.
      const sent = request.body.messages.flatMap(
        (message) => JSON.stringify(message).replaceAll('\\n', ' ').match(WORDS)?.[0] ?? [],
      )

      const { hidden, folds } = PageView.parse(resultOf(await ask('page', { sessionId: session.id })))
      const shown = (await session.events()).flatMap(({ seq, type, data, surfaceOp }) => {
        if (!type.endsWith('/message') || hidden.some(([from, to]) => from <= seq && seq < to)) return []
        const text = surfaceOp === 'append' ? JSON.stringify(data) : folds.find(({ id }) => id === data.id)?.report
        return text?.match(WORDS)?.[0] ?? []
      })
      assert.deepEqual(shown, [...sent, `A${round}x`], `round ${round}: ${commands}`)
    }
    assert.deepEqual([...succeeded].sort(), ['fold', 'recall', 'switch', 'undo', 'unfold'])
  })

  it('serves only the methods of the page, and checks their parameters', async () => {
    const served: readonly string[] = ['hello', 'report', ...PAGE_METHODS]
    for (const method of [...Object.keys(METHODS).filter((name) => !served.includes(name)), 'move', 'constructor'])
      assert.deepEqual(await ask(method), { refusal: { code: 'BAD_REQUEST', subject: because('no-method', method) } })
    assert.deepEqual(await ask('page', { sessionId: 1 }), {
      refusal: { code: 'BAD_REQUEST', subject: 'page: sessionId (invalid_type)' },
    })
    assert.deepEqual(await ask('page', { sessionId: 'none' }), {
      refusal: { code: 'NO_SUCH_SESSION', subject: 'none' },
    })
  })

  it('refuses a request from the page of another origin', async () => {
    const status = async (origin: string): Promise<number> => {
      const response = await fetch(new URL('/dsh-rewind/hello', rig.dsh.url), {
        method: 'POST',
        headers: { 'content-type': 'application/json', origin },
        body: JSON.stringify({ type: 'client-request', rpcId: '1', method: 'hello', payload: {} }),
      })
      return response.status
    }
    assert.deepEqual([await status(new URL(rig.dsh.url).origin), await status('http://other.invalid')], [200, 403])
  })

  it("does not offer the page a command's name that another plugin holds", async () => {
    const nameOf = async () => (resultOf(await ask('hello')) as PageInfo).commandName
    assert.equal(await nameOf(), 'rewind')
    const rival = join(scratch('rival'), 'rival.mjs')
    writeFileSync(
      rival,
      `export const inject = ['commands']
       export const apply = (ctx) => void ctx.commands.register({ name: 'rewind', description: 'Theirs', handler: () => ({ kind: 'success' }) })`,
    )
    await rig.dsh.restart({ rows: [{ id: 'rival', name: rival }] })
    assert.equal(await nameOf(), undefined)
  })
})
