import assert from 'node:assert/strict'
import { findPrompt } from '../../../../host-plugin/src/plugin/conversation/exchanges.ts'
import { planConversation } from '../../../../host-plugin/src/plugin/conversation/plan.ts'
import { webUrl } from '../../../../host-plugin/src/plugin/dsh/api/front-door.ts'
import { liveJobs, onJobEnd, stopJob } from '../../../../host-plugin/src/plugin/dsh/api/jobs.ts'
import { draftOf, sendDraft } from '../../../../host-plugin/src/plugin/dsh/drafts.ts'
import { askForReport } from '../../../../host-plugin/src/plugin/dsh/report-call.ts'
import { Sessions } from '../../../../host-plugin/src/plugin/dsh/sessions.ts'
import { assertDrivable } from '../../../../host-plugin/src/plugin/dsh/support.ts'
import { priceOf, writeMove } from '../../../../host-plugin/src/plugin/dsh/surface.ts'
import { messageOrigin, regionFrom } from '../../../../host-plugin/src/plugin/fold/region.ts'
import { type Json, messageOf, surfaceOf } from './log.ts'
import { readLog } from './reading.ts'
import { filtered, Stage, text } from './stage.ts'

// The stand-ins here have the calls that DSH 0.1.5 and 0.1.7 declare, and none that those releases have dropped.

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
  it('give a live log through snapshotEvents', () => {
    const session: Json = { header: HEADER, snapshotEvents: () => played().events }
    assert.equal(sessionsOf(host({})).logOf({ session }).timeline.nodes.length, 4)
  })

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
      assert.deepEqual((await sessions.list(() => true)).found, [summary])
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

  it('get a report request that repeats the system prompt, the tool history and the offloaded images', async () => {
    const stage = played()
    const asked: Json[] = []
    async function* stream(options: Json) {
      asked.push(options)
      yield* [
        { type: 'text-delta', index: 0, text: 'Report.' },
        { type: 'finish', reason: { kind: 'stop' } },
      ]
    }
    const deriveEventMessage = (event: Json) => ({ ...messageOf(event), projected: true })
    const agent: Json = { options: {}, session: { deriveEventMessage, toolHistory: () => ({ updates: [] }) } }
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
    assert.deepEqual([system, messages[0].role, toolHistory], [undefined, 'system', { updates: [] }])
    assert.deepEqual(messages.slice(0, -1), surfaceOf(stage.events).map(deriveEventMessage))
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
    assert.throws(() => assertDrivable(host({ sessions: { flush() {} }, jobs: {} }), agent), {
      code: 'UNSUPPORTED_HOST',
      message: /it has no agent\.runMaintenance, inbox\.nextTurn, .*, jobs\.onJobDone\|events\)/,
    })
  })

  /** Undoes a recall in a session whose `append` fails at the first event of type `refused`. */
  function undoing(refused: string, unseen: number[] = []) {
    const stage = new Stage(0)
    stage.exchange('M1', () => stage.reply([], 'read', 'bash'))
    stage.move({ kind: 'recall', messageId: 'M1' })
    const { timeline } = stage.log
    const start = stage.add('turn/start', { turn: 3 }) + 1
    const session = {
      header: { ...HEADER, version: 0 },
      events: stage.events,
      surface: { nodes: [...surfaceOf(stage.events).map(({ seq }) => seq), ...unseen] },
      append: (type: string, data: object, placement: object) =>
        type === refused ? assert.fail('refused') : stage.add(type, data, placement),
    }
    const plan = planConversation(timeline, { kind: 'undo', ref: timeline.moves[0]?.operationId ?? '' }, timeline.head)
    return {
      write: () => writeMove(host({ sessions: {} }), { session } as Json, stage.log, 3, plan, 'undo'),
      written: () => stage.events.slice(start).map(({ type }) => type),
    }
  }

  it('is refused where the surface holds a message that Rewind did not read', () => {
    const { write, written } = undoing('', [99])
    assert.throws(write, { code: 'UNSUPPORTED_HOST', message: /cannot read/ })
    assert.deepEqual(written(), [])
  })

  it('leaves no call unanswered and no step open if it fails halfway', () => {
    const { write, written } = undoing('tool/call')
    assert.throws(write, /refused/)
    assert.deepEqual(written().slice(-4), ['assistant/message', 'tool/result', 'tool/result', 'step/end'])
  })
})

describe('the price of a surface', () => {
  it('includes a system prompt that is on it', () => {
    assert.equal(priceOf(host({}), played().log, []), Math.ceil('You are an agent.[]'.length / 4))
  })
})
