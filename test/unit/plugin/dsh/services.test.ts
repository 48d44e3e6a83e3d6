import assert from 'node:assert/strict'
import { findPrompt } from '../../../../host-plugin/src/plugin/conversation/exchanges.ts'
import { planConversation } from '../../../../host-plugin/src/plugin/conversation/plan.ts'
import { liveJobs, onJobEnd, stopJob } from '../../../../host-plugin/src/plugin/dsh/api/jobs.ts'
import { webUrl } from '../../../../host-plugin/src/plugin/dsh/api/web-app.ts'
import { addToolSection } from '../../../../host-plugin/src/plugin/dsh/model-tools.ts'
import { draftOf, sendDraft } from '../../../../host-plugin/src/plugin/dsh/prompts.ts'
import { askForReport } from '../../../../host-plugin/src/plugin/dsh/report-call.ts'
import { Sessions } from '../../../../host-plugin/src/plugin/dsh/sessions.ts'
import { assertControlTurnWorks } from '../../../../host-plugin/src/plugin/dsh/support.ts'
import { requestTokens } from '../../../../host-plugin/src/plugin/dsh/surface.ts'
import { messageOrigin, regionFrom } from '../../../../host-plugin/src/plugin/fold/region.ts'
import { checkedSession, RELEASES } from '../../../later-dsh/releases.ts'
import type { Json } from './log.ts'
import { readLog } from './reading.ts'
import { filtered, Stage, text } from './stage.ts'

// Later releases have not published these services. The stand-ins have the calls that their source declares, and no other.

const HEADER = { version: 4, id: 'session', createdAt: 5, cwd: '/project', isSeeded: false }

function host(services: Json, live: Json[] = []): Json {
  const agents = { get: (id: string) => live.find((agent) => agent.id === id), list: () => live }
  const inject = (_: string[], use: Json) => use({ ...services, effect: (start: Json) => start() })
  return { ...services, get: (name: string) => services[name], on() {}, inject, agents }
}

function sessionsOf(ctx: Json): Sessions {
  return new Sessions(
    ctx,
    () => 'checkpoint',
    () => {},
  )
}

function played(): Stage {
  const stage = new Stage(4)
  stage.exchange('M1', () => stage.reply([], 'read'))
  return stage
}

function storeOf(events: Json[], calls: string[] = []): Json {
  return {
    list: async () => [{ header: HEADER, revision: '1' }],
    async open(id: string, access: string) {
      if (id !== HEADER.id) throw new Error('not found')
      calls.push(access)
      return { header: HEADER, read: async () => ({ events }), close: async () => calls.push('close') }
    },
  }
}

describe('the services of a current DSH', () => {
  it('give a cold log through a handle that only reads, with its open turn closed', async () => {
    const calls: string[] = []
    const sessions = sessionsOf(host({ sessionPersistence: storeOf(played().events.slice(0, -2), calls) }))
    const { timeline } = await sessions.read('session')
    assert.deepEqual([timeline.head?.item.text, timeline.step, calls], ['Done: M1', undefined, ['read', 'close']])
    await assert.rejects(sessions.read('other'), { code: 'NO_SUCH_SESSION' })
  })

  it('are refused for a log of a format in between', () => {
    assert.throws(() => readLog(2 as Json, []), { code: 'UNSUPPORTED_HOST', message: /log format 2, Rewind knows/ })
  })

  const values = { title: 'Fix it', sessionListMetadata: { lastPromptAt: 77 } }
  const CACHES: [string, Json, number][] = [
    [
      '0.1.5',
      { cachedSnapshot: (_: Json, inherited: number, keys: Json) => inherited === 0 && !keys && { values } },
      77,
    ],
    ['0.1.7', { cachedSnapshot: (_: Json, keys: Json) => keys === undefined && { values } }, 77],
    [
      'a log not yet migrated',
      { cachedSnapshot() {}, cachedPredecessorTitle: () => ({ values: { title: 'Fix it' } }) },
      5,
    ],
  ]
  for (const [what, sessionProjectionCache, updatedAt] of CACHES) {
    it(`list a cold session with its title, from the cache of ${what}`, async () => {
      const sessions = sessionsOf(host({ sessionPersistence: storeOf([]), sessionProjectionCache }))
      const summary = { id: 'session', title: 'Fix it', cwd: '/project', updatedAt, state: 'cold' }
      assert.deepEqual(
        (await sessions.headers()).map((header) => sessions.glance(header)),
        [summary],
      )
    })
  }

  it("resume a session, and tell DSH's own lock from other failures", async () => {
    const live: Json[] = []
    const errors = [
      { code: 'session/writer-held', message: 'owned' },
      { code: 'gateway/internal', message: 'resume failed: SessionAlreadyOwnedError: owned' },
      { code: 'gateway/internal', message: 'no such preset' },
    ]
    const resolveAgent = async (id: string) => (errors[0] ? { error: errors.shift() } : { agent: live.push({ id }) })
    const sessions = sessionsOf(host({ sessionPersistence: storeOf([]), sessionController: { resolveAgent } }, live))
    assert.equal(sessions.canResume, true)
    for (const code of ['SESSION_HELD', 'SESSION_HELD', 'CANNOT_RESUME'])
      await assert.rejects(sessions.resume('session'), { code })
    assert.deepEqual(await sessions.resume('session'), { id: 'session' })
  })

  it('queue each draft under a request id of its own', async () => {
    const sent = new Map<string, object>()
    async function prompt({ requestId, ...request }: Json, signal: AbortSignal) {
      signal.throwIfAborted()
      if (sent.size === 2) throw new Error('The model takes no images.')
      sent.set(requestId, request)
    }
    const send = () =>
      sendDraft(host({ sessionController: { prompt } }), { id: 'session' } as Json, { text: 'Again', images: [] })
    await Promise.all([send(), send()])
    const request = { sessionId: 'session', mode: 'queue', content: [text('Again')] }
    assert.deepEqual([...sent.values()], [request, request])
    await assert.rejects(send(), { code: 'BAD_REQUEST', message: /takes no images/ })
  })

  it('name an attached file in a draft as they name it to the model', async () => {
    const stage = new Stage(4)
    stage.exchange('M1', () => stage.user('Read this.', [{ type: 'file', attachment: { name: '报告.pdf' } }]))
    const llm = { fileRequestText: ({ name }: Json) => `[File ${name} at /files/1]` }
    const draft = await draftOf(host({ llm }), findPrompt(stage.log.timeline, 'Read this.').item)
    assert.deepEqual(draft, { text: 'Read this.\n[File 报告.pdf at /files/1]', images: [] })
  })

  it('list, stop and announce jobs by session id', async () => {
    const agent: Json = { id: 'session' }
    const calls: unknown[] = []
    const all = [
      { id: 'mine', owner: 'session', status: 'running' },
      { id: 'ended', owner: 'session', status: 'completed' },
      { id: 'unowned', status: 'running' },
    ]
    const subscribe = (filter: Json, tell: Json) => {
      for (const type of ['registered', 'output', 'settled']) for (const job of all.slice(1)) tell({ type, job })
      calls.push(filter)
    }
    const record = (...args: unknown[]) => calls.push(args)
    const list = (caller: unknown) => (caller === 'session' ? all : [])
    const ctx = host({ jobs: { list, kill: record, wait: record, events: { subscribe } } }, [agent])
    assert.deepEqual(liveJobs(ctx, agent), [all[0]])
    await stopJob(ctx, agent, all[0] as Json, 'why', 10)
    onJobEnd(ctx, (owner) => calls.push(owner))
    assert.deepEqual(calls, [['mine', 'session', 'why'], ['mine', 10, 'session'], agent, { owners: 'all' }])
  })

  it("give the page's address with its login", () => {
    const connection = { authenticatedUrl: (url: string) => `${url}?token=t` }
    assert.equal(webUrl(host({ webServer: { port: 80 }, connection })), 'http://127.0.0.1:80/?token=t')
  })

  it("give it from 0.2.3 on as the entry to open, among other plugins' entries", () => {
    const { ctx } = checkedSession(4)
    ctx.provide('webServer', { port: 80 })
    assert.ok(RELEASES[4].rewind.lostFeatures(ctx).includes('page-login'))
    ctx.on('webserver/entry-url', (origin: string, entries: object[]) => {
      entries.push({ url: `${origin}/help`, open: false }, { url: `${origin}/?token=t`, open: true })
    })
    assert.equal(webUrl(ctx), 'http://127.0.0.1:80/?token=t')
    assert.ok(!RELEASES[4].rewind.lostFeatures(ctx).includes('page-login'))
  })

  it("put Rewind's section of the system prompt among those of the tools", () => {
    const orders: number[] = []
    const section = ({ order }: Json) => orders.push(order)
    for (const systemPrompt of [{ section }, { section, getSectionOrder() {} }])
      addToolSection(host({ systemPrompt }), 'name', 'Text')
    assert.deepEqual(orders, [118, 2950])
  })

  it("get a report request that repeats the session's own messages and tool history", async () => {
    const stage = played()
    const asked: Json[] = []
    async function* stream(options: Json) {
      asked.push(options)
      yield* [
        { type: 'text-delta', index: 0, text: 'Report.' },
        { type: 'finish', reason: { kind: 'stop' } },
      ]
    }
    const agent: Json = { options: {}, session: stage.session }
    const { history } = regionFrom(stage.log.timeline, messageOrigin(stage.log.timeline, 'M1'))
    const route = { provider: 'deepseek', model: 'flash' }
    const request = { history, route, instruction: 'Write.', maxTokens: 9, signal: AbortSignal.any([]), onText() {} }
    const answer = await askForReport(
      host({ llm: { stream, resolveModelInfo: async () => ({}) } }),
      agent,
      stage.log,
      request,
    )
    assert.deepEqual(answer, { kind: 'text', text: 'Report.' })
    const [{ system, messages, toolHistory }] = asked
    assert.deepEqual([system, messages[0].role, toolHistory], [undefined, 'system', stage.session.toolHistory()])
    assert.deepEqual(messages.slice(0, -1), stage.session.deriveMessages())
  })

  it('may send a message without an id or a source, as their compaction does', () => {
    const instruction = { role: 'user', content: [text('Condense.')] }
    const placeholder = { id: 'dsh-rewind:recall:op:1:M1', ...instruction }
    assert.deepEqual(filtered([placeholder, instruction]), [instruction])
  })
})

describe('a write that DSH cannot take', () => {
  it('is refused for an agent or a jobs service with other calls', () => {
    const agent: Json = { followup() {}, send() {}, whenIdle() {} }
    assert.throws(() => assertControlTurnWorks(host({ sessions: { flush() {} }, jobs: {} }), agent), {
      code: 'UNSUPPORTED_HOST',
      message: /it has no agent\.runMaintenance, inbox\.nextTurn, .*, jobs\.onJobDone\|events\)/,
    })
  })

  /** A recall, and the open turn in which to undo it. */
  function undoing(version: 0 | 4) {
    const stage = new Stage(version)
    stage.exchange('M1', () => stage.reply([], 'read', 'bash'))
    stage.move({ kind: 'recall', messageId: 'M1' })
    const { timeline } = stage.log
    const start = stage.add('turn/start', { turn: 3 }) + 1
    const plan = planConversation(timeline, { kind: 'undo', ref: timeline.moves[0]?.operationId ?? '' }, timeline.head)
    return {
      stage,
      write: () => RELEASES[version].rewind.writeMove(stage.ctx, stage, stage.log, 3, plan, 'undo'),
      written: () => stage.events.slice(start).map(({ type }) => type),
    }
  }

  it('is refused where the surface holds a message that Rewind did not read', () => {
    const { stage, write, written } = undoing(4)
    stage.log.timeline.surface.shift()
    assert.throws(write, { code: 'UNSUPPORTED_HOST', message: /cannot read/ })
    assert.deepEqual(written(), [])
  })

  it('leaves no call unanswered and no step open if a listener refuses it halfway', () => {
    const { stage, write, written } = undoing(0)
    stage.ctx.on('internal/dispatch', (_: string, name: string, [, event]: Json[]) => {
      if (name === 'session/event' && event.type === 'tool/call') throw new Error('refused')
    })
    assert.throws(write, /refused/)
    assert.deepEqual(written().slice(-4), ['assistant/message', 'tool/result', 'tool/result', 'step/end'])
  })

  it('is one append where DSH takes a list, as it does from 0.2.2 on', () => {
    const { stage, write, written } = undoing(4)
    const one = stage.session.append.bind(stage.session)
    const lists: Json[][] = []
    const append = (inputs: Json[]) => lists.push(inputs.map((input) => one(...input).type))
    Object.assign(stage.session, { append, currentBatchPublication: undefined })
    write()
    assert.deepEqual(lists, [written()])
    assert.match(JSON.stringify(stage.request), /Done: M1/)
  })
})

describe('the price of a surface', () => {
  it('includes a system prompt that is on it', () => {
    assert.equal(requestTokens(host({}), played().log, []), Math.ceil('You are an agent.[]'.length / 4))
  })
})
