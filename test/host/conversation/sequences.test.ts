import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import {
  bash,
  type ModelRequest,
  type Reply,
  read,
  type Session,
  say,
  together,
  useDsh,
  write,
} from '../../rig/index.ts'
import { bulk, nextRequest, PROBE } from './helpers.ts'
import { type Files, Reference } from './reference.ts'

const STEPS = Number(process.env.REWIND_STEPS ?? 80)
const SEED = Number(process.env.REWIND_SEED ?? 1)
const STEPS_PER_SESSION = 125

const WEIGHTS = {
  send: 28,
  edit: 6,
  fold: 9,
  compact: 5,
  recall: 10,
  recallStep: 9,
  revert: 9,
  undo: 12,
  switch: 11,
  unfold: 7,
  restart: 2,
}
const REVERTS = ['hunk', 'file', 'step', 'turn']
const anyStep = fc.record({
  kind: fc.oneof(...Object.entries(WEIGHTS).map(([kind, weight]) => ({ arbitrary: fc.constant(kind), weight }))),
  pick: fc.nat(9999),
})

const all = await fc.sample(anyStep, { seed: SEED, numRuns: STEPS, unbiased: true })

const wiresOf = ({ body }: ModelRequest) => body.messages.slice(1).map((message) => JSON.stringify(message))

/**
 * Does each step in the session and in the reference. One that the reference does not allow must be refused.
 * `done` gathers the kinds that are not possible in every state.
 */
function stepsFor(session: Session, reference: Reference, done: Set<string>) {
  const { dsh } = session
  const expected = () => reference.state.surface.map(({ wire }) => wire)
  const actual = async () => wiresOf(await nextRequest(session))
  const among = (count: number, pick: number) => (pick % Math.max(count, 1)) + 1
  let serial = 0
  let reverts = 0

  async function move(line: string, allowed: unknown, follow: () => unknown): Promise<void> {
    const { kind, text } = await session.command(line)
    assert.equal(kind, allowed ? 'success' : 'error', text)
    if (!allowed) return
    assert.match(text, /Coverage: full$/)
    await follow()
  }

  /** The conversation must end in one notice that names these files, if there are any. */
  async function expectNotice(names: string[]): Promise<void> {
    if (names.length === 0) return
    const notice = (await actual()).at(-1)
    for (const words of ['Read a file again', ...names]) assert.ok(notice.includes(words), notice)
    reference.told(notice)
  }

  /** Gives the turn's first request. */
  async function send(pick: number): Promise<ModelRequest> {
    const [text, name] = [`M${++serial}`, `dir${pick % 2}/file${pick % 3}.txt`]
    const make = `mkdir -p dir${pick % 2}; printf ${text} > ${name}`
    const share = `rest=$(tail -n 4 shared.txt); printf '%s\\n%s\\n' ${text} "$rest" > shared.txt`
    const turns: [Reply, Files][][] = [
      [
        [together({ reasoning: `About ${text}.` }, read(name), read('shared.txt')), {}],
        [write(name, text), { [name]: text }],
      ],
      [
        [bash(make), { [name]: text }],
        [bash(share), { 'shared.txt': text }],
      ],
      [[bash(`rm -f ${name}`), { [name]: undefined }]],
      [[bash(`${make}; ${share}`), { [name]: text, 'shared.txt': text }]],
    ]
    const steps: [Reply, Files][] = [...turns[pick % turns.length], [say(bulk(text)), {}]]
    const requests: ModelRequest[] = []
    const replies = steps.map(
      ([reply]) =>
        (request: ModelRequest) =>
          requests.push(request) && reply,
    )
    const before = expected()
    await session.turn(text, ...replies)
    assert.deepEqual(wiresOf(requests[0]).slice(0, before.length + 1), [
      ...before,
      JSON.stringify({ role: 'user', content: text }),
    ])
    reference.sent(
      text,
      steps.map(([, changes], index) => ({ changes, request: requests[index].raw })),
      [...requests.map(wiresOf), await actual()],
    )
    return requests[0]
  }

  /** Mostly one of the last two. */
  function pickPrompt(pick: number) {
    const { prompts } = reference.state
    const number = among(pick % 4 ? Math.min(prompts.length, 2) : prompts.length, pick >> 2)
    return { number, prompt: prompts.at(-number) }
  }

  return {
    expected,
    actual,
    send,
    async edit(pick: number) {
      if (pick % 2) reference.userLine = `user${++serial}`
      else reference.userFiles[`mine${pick % 3}.txt`] = `user${++serial}`
      session.write({ ...reference.userFiles, 'shared.txt': reference.tree()['shared.txt'] })
    },
    async fold(pick: number) {
      const number = among(reference.state.prompts.length, pick)
      dsh.model.route = ({ chat }) => (chat.includes('Write a report') ? say('Report.') : undefined)
      const { kind, text } = await session.command(`/rewind fold ${number}`)
      const start = reference.foldStart(number)
      if (kind === 'error') assert.match(text, start < 0 ? /\((EMPTY_REGION|NO_SUCH_MESSAGE)\)$/ : /\(SHRINK\)$/)
      else reference.fold(start, (await actual()).at(-1))
    },
    async compact() {
      await session.command('/compact')
      if (expected().length === 0) return
      // How much DSH compacts is its own choice. It replaces the start, and keeps the rest.
      const now = await actual()
      if (now[0] !== expected()[0] || now.length !== expected().length)
        reference.compact(expected().length - now.length + 1, now[0])
    },
    recall(pick: number) {
      const { number, prompt } = pickPrompt(pick)
      return move(`/rewind ${number}`, prompt, () => expectNotice(reference.recall(prompt.before)))
    },
    async recallStep(pick: number) {
      const { number, prompt } = pickPrompt(pick)
      const k = among(prompt?.steps.length ?? 0, pick >> 5)
      const step = prompt?.steps[k - 1]
      await move(`/rewind ${number}.${k}`, step, () => expectNotice(reference.recall(step.before)))
      if (!step || pick % 3 === 0 || reference.state.surface !== step.before.surface) return
      assert.deepEqual(session.texts(), reference.tree())
      const { raw } = await send(pick)
      const last = JSON.stringify(JSON.parse(step.request).messages.at(-1))
      const end = step.request.lastIndexOf(`${last}]`) + last.length
      const message = JSON.stringify({ role: 'user', content: `M${serial}` })
      assert.equal(raw, `${step.request.slice(0, end)},${message}${step.request.slice(end)}`)
      done.add('a message after a step recall')
    },
    /** Each kind in turn, and of a new message where later work is in the way. The disk oracle draws the conflicts. */
    async revert(pick: number): Promise<void> {
      const kind = REVERTS[reverts % REVERTS.length]
      const { number, prompt } = pickPrompt(pick)
      const k =
        kind === 'step' || (kind !== 'turn' && pick % 2)
          ? 1 + (prompt?.steps.findLastIndex(({ changes }) => Object.keys(changes).length > 0) ?? 0)
          : undefined
      const steps = (k ? prompt?.steps.slice(k - 1, k) : prompt?.steps) ?? []
      const changes: Files = Object.assign({}, ...steps.map((step) => step.changes))
      const changed = Object.keys(changes).filter((name) => changes[name] !== steps[0].before.files[name])
      const path = kind === 'hunk' ? 'shared.txt' : kind === 'file' ? changed[0] : undefined
      const names = changed.filter((name) => name === (path ?? name))
      const later = reference.state.prompts
        .slice(-number)
        .slice(1)
        .flatMap((each) => each.steps)
      const isLatest = (name: string) =>
        reference.state.files[name] === changes[name] && !later.some((step) => name in step.changes)
      if (names.length === 0 || !names.every(isLatest)) return send(3).then(() => this.revert(1))
      const client = await dsh.connect()
      const { messages } = await client.call('view', { sessionId: session.id })
      const line = kind === 'hunk' ? 1 : undefined
      const target = {
        kind: 'revert' as const,
        messageId: messages[number - 1].id,
        step: k,
        paths: path && [path],
        line,
      }
      const plan = await client.call('plan', { sessionId: session.id, target })
      await client.call('apply', { sessionId: session.id, target, planId: plan.id })
      assert.equal(plan.coverage.verdict, 'full')
      await expectNotice(reference.revert(steps, names))
      done.add(`a revert of a ${kind}`)
      reverts++
    },
    undo: () => move('/rewind undo', reference.canUndo, () => reference.undo()),
    switch(pick: number) {
      const branches = reference.branches()
      const number = among(branches.length, pick)
      return move(`/rewind switch ${number}`, branches.length, () => reference.goTo(branches[number - 1]))
    },
    unfold: () => move('/rewind unfold', reference.latestFold(), () => reference.unfold()),
    restart: () => dsh.restart({ signal: 'SIGKILL' }),
  }
}

describe('random sequences of operations', () => {
  const rig = useDsh({ rows: [PROBE] })
  const done = new Set<string>()

  for (let first = 0; first < STEPS; first += STEPS_PER_SESSION) {
    const steps = all.slice(first, first + STEPS_PER_SESSION)
    it(`match the reference at each of steps ${first + 1} to ${first + steps.length}, seed ${SEED}`, async () => {
      const reference = new Reference()
      const session = await rig.session(reference.tree())
      const perform = stepsFor(session, reference, done)
      await perform.send(0)
      for (const [index, { kind, pick }] of steps.entries()) {
        await perform[kind](pick)
        const where = `step ${first + index + 1}, ${kind}`
        assert.deepEqual(session.texts(), reference.tree(), where)
        // A provider takes no request without a message.
        if (perform.expected().length > 0) assert.deepEqual(await perform.actual(), perform.expected(), where)
      }
      await rig.dsh.restart({ plugin: false })
      await session.turn('In stock DSH.')
    }).timeout(30 * 60_000)
  }

  it('include a step recall and each kind of revert', () => {
    const reverts = REVERTS.toSorted().map((kind) => `a revert of a ${kind}`)
    assert.deepEqual([...done].sort(), ['a message after a step recall', ...reverts])
  })
})
