import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import { bash, type ModelRequest, read, type Session, say, together, useDsh, write } from '../../rig/index.ts'
import { bulk, nextRequest, PROBE } from './helpers.ts'
import { Reference } from './reference.ts'

const STEPS = Number(process.env.REWIND_STEPS ?? 80)
const SEED = Number(process.env.REWIND_SEED ?? 1)
const STEPS_PER_SESSION = 125

const WEIGHTS = { send: 30, edit: 8, fold: 10, compact: 6, recall: 14, undo: 10, switch: 12, unfold: 8, restart: 2 }
const anyStep = fc.record({
  kind: fc.oneof(...Object.entries(WEIGHTS).map(([kind, weight]) => ({ arbitrary: fc.constant(kind), weight }))),
  pick: fc.nat(9999),
})

const all = await fc.sample(anyStep, { seed: SEED, numRuns: STEPS, unbiased: true })

const wiresOf = ({ body }: ModelRequest) => body.messages.slice(1).map((message) => JSON.stringify(message))

/** Does each step in the session and in the reference. One that the reference does not allow must be refused. */
function stepsFor(session: Session, reference: Reference) {
  const { dsh } = session
  const expected = () => reference.state.surface.map(({ wire }) => wire)
  const actual = async () => wiresOf(await nextRequest(session))
  const among = (count: number, pick: number) => (pick % Math.max(count, 1)) + 1
  let serial = 0

  async function move(line: string, allowed: unknown, follow: () => void): Promise<void> {
    const { kind, text } = await session.command(line)
    assert.equal(kind, allowed ? 'success' : 'error', text)
    if (!allowed) return
    assert.match(text, /Coverage: full$/)
    follow()
  }

  return {
    expected,
    actual,
    async send(pick: number) {
      const [text, name] = [`M${++serial}`, `dir${pick % 2}/file${pick % 3}.txt`]
      const { [name]: old, ...others } = reference.state.files
      const changes = { files: { ...others, [name]: text }, line: reference.state.line }
      let steps = [together({ reasoning: `About ${text}.` }, read(name), read('shared.txt')), write(name, text)]
      if (pick % 5 === 1) steps = [bash(`mkdir -p dir${pick % 2}; printf ${text} > ${name}`)]
      else if (pick % 5 === 2 && old) [steps, changes.files] = [[bash(`rm ${name}`)], others]
      else if (pick % 5 === 3) {
        steps = [bash(`rest=$(tail -n 4 shared.txt); printf '%s\\n%s\\n' ${text} "$rest" > shared.txt`)]
        Object.assign(changes, { files: reference.state.files, line: text })
      }
      const before = expected()
      const request = await session.turn(text, ...steps, say(bulk(text)))
      assert.deepEqual(wiresOf(request).slice(0, before.length + 1), [
        ...before,
        JSON.stringify({ role: 'user', content: text }),
      ])
      reference.sent(text, (await actual()).slice(before.length), changes)
    },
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
      else reference.replace(start, expected().length, (await actual()).at(-1), 'fold')
    },
    async compact() {
      await session.command('/compact')
      if (expected().length === 0) return
      // How much DSH compacts is its own choice. It replaces the start, and keeps the rest.
      const now = await actual()
      if (now[0] !== expected()[0] || now.length !== expected().length)
        reference.replace(0, expected().length - now.length + 1, now[0], 'compaction')
    },
    recall(pick: number) {
      const count = reference.state.prompts.length
      const number = among(pick % 4 ? Math.min(count, 2) : count, pick >> 2)
      return move(`/rewind ${number}`, count, () => reference.recall(number))
    },
    undo: () => move('/rewind undo', reference.undoable.length, () => reference.undo()),
    switch(pick: number) {
      const count = reference.branches().length
      return move(`/rewind switch ${among(count, pick)}`, count, () => reference.switch(among(count, pick)))
    },
    unfold: () => move('/rewind unfold', reference.latestFold(), () => reference.unfold()),
    restart: () => dsh.restart({ signal: 'SIGKILL' }),
  }
}

describe('random sequences of operations', () => {
  const rig = useDsh({ rows: [PROBE] })

  for (let first = 0; first < STEPS; first += STEPS_PER_SESSION) {
    const steps = all.slice(first, first + STEPS_PER_SESSION)
    it(`match the reference at each of steps ${first + 1} to ${first + steps.length}, seed ${SEED}`, async () => {
      const reference = new Reference()
      const session = await rig.session(reference.tree())
      const perform = stepsFor(session, reference)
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
})
