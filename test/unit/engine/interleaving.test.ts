import assert from 'node:assert/strict'
import { chmodSync, lstatSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import * as fc from 'fast-check'
import { Agent, assertNothingLost, Desk, nth } from './desk.ts'

const RUNS = Number(process.env.REWIND_RUNS ?? 30)
const SEED = Number(process.env.REWIND_SEED ?? 1)

// This covers what the disk oracle does not draw: a second session, and merges of CRLF, BOM and GBK text.
// The agent owns `agent/` and the even slots of each shared file, and other hands own the rest. After a recall,
// what the agent owns is as it was when the message was sent, and all else is as it is now.

const SHARED = ['lf.txt', 'deep/crlf.txt', '说明.txt']
const SLOTS = 6

const anyName = fc
  .array(fc.constantFrom('a', 'b', '文 c'), { minLength: 1, maxLength: 3 })
  .map((names) => names.join('/'))
const anyChange = fc.record({
  kind: fc.constantFrom('write', 'write', 'line', 'line', 'remove', 'move', 'folder', 'link', 'mode'),
  name: anyName,
  other: anyName,
  n: fc.nat(17),
})
type Change = typeof anyChange extends fc.Arbitrary<infer T> ? T : never

const anyStep = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      hand: fc.constantFrom('shell', 'shell', 'edit', 'user', 'user', 'other session'),
      changes: fc.array(anyChange, { minLength: 1, maxLength: 3 }),
    }),
  },
  {
    weight: 4,
    arbitrary: fc.record({
      move: fc.constantFrom('send', 'send', 'recall', 'recall', 'undo', 'restart'),
      n: fc.nat(9),
    }),
  },
)
type Step = typeof anyStep extends fc.Arbitrary<infer T> ? T : never

function sharedText(file: number, slots: readonly string[]): Buffer {
  const [start, word, ending] = nth(
    [
      ['', 'line', '\n'],
      ['\xef\xbb\xbf', 'line', '\r\n'],
      ['', '\xc4\xe3\xba\xc3', '\n'],
    ],
    file,
  )
  const lines = slots.flatMap((slot, n) => [`${word} ${n}`, ...(slot ? slot.split(' ') : [])])
  return Buffer.from(start + lines.join(ending) + ending, 'latin1')
}

interface Owned {
  readonly tree: object
  readonly slots: string[][]
}

class World {
  readonly desk = new Desk(
    Object.fromEntries(SHARED.map((name, file) => [name, sharedText(file, Array(SLOTS).fill(''))])),
  )
  private readonly other = new Agent(this.desk)
  private slots = SHARED.map(() => Array<string>(SLOTS).fill(''))
  /** The present conversation. */
  private messages: { index: number; before: Owned }[] = []
  private readonly undoable: { messages: World['messages']; before: Owned }[] = []
  private serial = 0

  async start(tree: Change[]): Promise<void> {
    this.desk.write({ agent: { folder: true }, others: { folder: true } })
    for (const change of tree) for (const area of ['agent', 'others']) this.change(area, change)
    await this.other.send()
    await this.send()
  }

  async take(step: Step): Promise<void> {
    const { desk } = this
    if ('hand' in step) {
      const area = step.hand === 'shell' || step.hand === 'edit' ? 'agent' : 'others'
      const all = () => {
        for (const change of step.changes) this.change(area, change)
      }
      if (step.hand === 'user') all()
      else if (step.hand !== 'edit') await (area === 'agent' ? desk.agent : this.other).shell(all)
      else for (const change of step.changes) await this.edit(change)
    } else if (step.move === 'send') await this.send()
    else if (step.move === 'restart') await desk.restart()
    else if (step.move === 'recall') await this.recall(step.n % this.messages.length)
    else await this.undo()
  }

  async recall(at: number): Promise<void> {
    const { index, before } = nth(this.messages, at)
    this.undoable.push({ messages: this.messages, before: this.owned() })
    this.messages = this.messages.slice(0, at)
    await this.expect(before, () => this.desk.agent.recall(index))
    await this.send()
  }

  async undo(): Promise<void> {
    const last = this.undoable.pop()
    if (!last) return
    this.messages = last.messages
    await this.expect(last.before, () => this.desk.agent.undo())
    await this.send()
  }

  private async send(): Promise<void> {
    this.messages = [...this.messages, { before: this.owned(), index: await this.desk.agent.send() }]
  }

  private owned(): Owned {
    return { tree: this.area('agent/'), slots: structuredClone(this.slots) }
  }

  private area(prefix: string): object {
    return Object.fromEntries(Object.entries(this.desk.tree()).filter(([name]) => name.startsWith(prefix)))
  }

  private async expect(wanted: Owned, move: () => ReturnType<Agent['undo']>): Promise<void> {
    const [present, others] = [this.desk.tree(), this.area('others/')]
    assert.deepEqual((await move()).coverage, { verdict: 'full', reasons: [] })
    this.slots = this.slots.map((slots, file) =>
      slots.map((slot, n) => (n % 2 ? slot : nth(nth(wanted.slots, file), n))),
    )
    assert.deepEqual(this.area('agent/'), wanted.tree)
    assert.deepEqual(this.area('others/'), others)
    for (const [file, name] of SHARED.entries())
      assert.deepEqual(this.desk.read(name), sharedText(file, nth(this.slots, file)))
    assertNothingLost(present, this.desk.cwd, this.desk.layout.quarantine)
    assert.deepEqual(this.desk.logged, [])
  }

  /** Gives a slot no lines, one or two, each unlike any before. */
  private fill(area: string, n: number): [name: string, bytes: Buffer] {
    const file = n % SHARED.length
    const lines = Array.from({ length: ++this.serial % 3 }, (_, line) => `${area}${this.serial}.${line}`)
    nth(this.slots, file)[2 * (Math.floor(n / 3) % 3) + (area === 'agent' ? 0 : 1)] = lines.join(' ')
    return [nth(SHARED, file), sharedText(file, nth(this.slots, file))]
  }

  private async edit({ kind, name, n }: Change): Promise<void> {
    if (kind === 'line') return this.desk.agent.edit(...this.fill('agent', n))
    const path = `agent/${name}`
    const entry = this.desk.tree()[path]
    if (this.isReachable(path) && (!entry || 'bytes' in entry)) await this.desk.agent.edit(path, `${n}\n`)
  }

  private isReachable(name: string): boolean {
    const tree = this.desk.tree()
    for (let above = dirname(name); above !== '.'; above = dirname(above))
      if (above in tree && !('folder' in (tree[above] ?? {}))) return false
    return true
  }

  private change(area: string, { kind, name, other, n }: Change): void {
    const { desk } = this
    const [from, to] = [`${area}/${name}`, `${area}/${other}`]
    if (kind === 'line') desk.write(Object.fromEntries([this.fill(area, n)]))
    if (kind === 'line' || !this.isReachable(from)) return
    const stat = lstatSync(desk.path(from), { throwIfNoEntry: false })
    if (kind === 'mode') {
      if (stat && !stat.isSymbolicLink()) chmodSync(desk.path(from), nth([0o700, 0o750, 0o755], n % 3))
    } else if (kind === 'move') {
      if (!stat || !this.isReachable(to) || `${to}/`.startsWith(`${from}/`) || from.startsWith(`${to}/`)) return
      rmSync(desk.path(to), { recursive: true, force: true })
      mkdirSync(dirname(desk.path(to)), { recursive: true })
      renameSync(desk.path(from), desk.path(to))
    } else {
      if (kind !== 'write' || !stat?.isFile()) rmSync(desk.path(from), { recursive: true, force: true })
      const entry = { write: Uint8Array.of(n, 10), folder: { folder: true as const }, link: { link: `nowhere-${n}` } }
      if (kind !== 'remove') desk.write({ [from]: entry[kind] })
    }
  }
}

describe('any interleaving of edits, shell changes and other hands', function () {
  this.timeout(180_000 + RUNS * 2000)

  it('reverts what the agent owns, keeps the rest, and can be undone', () =>
    fc.assert(
      fc.asyncProperty(
        fc.array(anyChange, { maxLength: 8 }),
        fc.array(anyStep, { maxLength: 24, size: 'max' }),
        async (tree, steps) => {
          const world = new World()
          try {
            await world.start(tree)
            for (const step of steps) await world.take(step)
            await world.recall(0)
            await world.undo()
          } finally {
            await world.desk.close()
          }
        },
      ),
      { seed: SEED, numRuns: RUNS },
    ))
})
