import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import { branches } from '../../../../host-plugin/src/plugin/conversation/branches.ts'
import { promptsTo, surfaceAt } from '../../../../host-plugin/src/plugin/conversation/nodes.ts'
import { planConversation, resolveTarget } from '../../../../host-plugin/src/plugin/conversation/plan.ts'
import { SessionLog } from '../../../../host-plugin/src/plugin/dsh/session-log.ts'
import { RewindError } from '../../../../host-plugin/src/protocol/index.ts'
import { migrated, reloaded } from '../../../later-dsh/catalog.ts'
import { checkedSession, RELEASES } from '../../../later-dsh/releases.ts'
import { inFormat4, type Json } from './log.ts'
import { batchOn, outline, readLog } from './reading.ts'
import { Stage, text } from './stage.ts'

const picture = { attachmentId: 'sha256:1', mediaType: 'image/png', bytes: 70, width: 1, height: 1 }
const IMAGE = { type: 'image', attachment: picture }
const FILE = { type: 'file', attachment: { attachmentId: 'sha256:2', name: '报告.pdf', bytes: 5 } }
const UNDO = { kind: 'undo' } as const
const UNFOLD = { kind: 'unfold' } as const

const recall = (messageId: string) => ({ kind: 'recall', messageId }) as const
const lastBranch = ({ log }: Stage) =>
  ({ kind: 'switch', branchId: branches(log.timeline)[0]?.operationId ?? '' }) as const

/** Reasoning, a steering message with an image, and parallel calls of which one fails and one answers with an image. */
function work(stage: Stage, prompt: string): void {
  stage.exchange(prompt, () => {
    stage.user(`${prompt} too`, [IMAGE])
    stage.reply([{ type: 'reasoning', text: 'Look first.' }, text('Looking.')], 'read', 'read_image', 'bash')
    stage.result({ failed: true })
    stage.result({ content: [text('A pixel.'), IMAGE] })
  })
}

/** A checkpoint, some work, and a fold made while a sibling call has its result and another has none. */
function explore(stage: Stage, prompt: string): void {
  stage.exchange(
    prompt,
    () => stage.reply([], 'checkpoint'),
    () => stage.reply([], 'read', 'grep'),
    () => {
      stage.nudge()
      stage.reply([], 'glob', 'rewind', 'bash')
      stage.result()
      stage.result({ during: () => stage.fold() })
    },
  )
}

/** Recalls `messageId`, goes on, and undoes that. */
function thereAndBack(stage: Stage, messageId: string, options = {}): void {
  const before = stage.request
  stage.move(recall(messageId))
  assert.notDeepEqual(stage.request, before)
  stage.exchange(`after ${stage.events.length}`)
  stage.move(UNDO, options)
  assert.deepEqual(stage.request, before)
}

const SEQUENCES: Record<string, (stage: Stage) => void> = {
  'a recall, down to the first message'(stage) {
    work(stage, 'M1')
    const first = stage.request
    work(stage, 'M2')
    stage.move(recall('M2'))
    assert.deepEqual(stage.request, first)
    stage.move(recall('M1'))
    assert.deepEqual(stage.request, [])
  },
  'a recall of the files alone, with its notice'(stage) {
    work(stage, 'M1')
    const before = stage.request
    stage.move(recall('M1'), { scope: 'files', notice: 'a.txt is as it was.' })
    assert.deepEqual(stage.request, [...before, { role: 'user', content: [text('a.txt is as it was.')] }])
    thereAndBack(stage, 'M1')
  },
  'an undo, and one of its copies'(stage) {
    work(stage, 'M1')
    work(stage, 'M2')
    thereAndBack(stage, 'M2')
    thereAndBack(stage, 'M1')
  },
  'a switch, and one back'(stage) {
    work(stage, 'M1')
    const left = stage.request
    stage.move(recall('M1'))
    work(stage, 'N1')
    const right = stage.request
    for (const wanted of [left, right]) {
      stage.move(lastBranch(stage))
      assert.deepEqual(stage.request, wanted)
    }
  },
  'copies of a pruned result and of a summary'(stage) {
    work(stage, 'M1')
    stage.turn(() => stage.prune())
    const pruned = stage.request
    thereAndBack(stage, 'M1')
    work(stage, 'M2')
    stage.compact()
    thereAndBack(stage, 'M1')
    stage.move(recall('M2'))
    assert.deepEqual(stage.request, pruned)
  },
  'a fold in the middle of a step, a nudge, and an unfold'(stage) {
    explore(stage, 'M1')
    assert.match(JSON.stringify(stage.request), /checkpoint.*Report\..*glob/)
    assert.doesNotMatch(JSON.stringify(stage.request), /grep|Fold now/)
    thereAndBack(stage, 'M1')
    stage.move(UNFOLD)
    assert.match(JSON.stringify(stage.request), /checkpoint.*grep.*Fold now.*glob/)
  },
  'a fold of everything in a control turn, and an unfold'(stage) {
    work(stage, 'M1')
    const before = stage.request
    stage.fold('M1')
    assert.deepEqual(stage.request, [{ role: 'user', content: [text('Report.'), IMAGE] }])
    stage.move(UNFOLD)
    assert.deepEqual(stage.request, before)
  },
  'the to-do list, put back'(stage) {
    const todos = [{ content: 'Test it', status: 'pending' }]
    stage.exchange('M1', () => stage.add('todo/write', { todos }))
    stage.exchange('M2')
    stage.move(recall('M2'))
    assert.deepEqual(stage.log.timeline.side.todos, todos)
  },
  'a move written again after a crash'(stage) {
    work(stage, 'M1')
    thereAndBack(stage, 'M1', { crash: true })
    assert.deepEqual(
      stage.log.timeline.moves.map(({ kind, complete }) => [kind, complete]),
      [
        ['recall', true],
        ['undo', true],
      ],
    )
  },
  "copies of DSH's answers to calls that never began"(stage) {
    stage.exchange('M1', () => {
      stage.reply([], 'bash')
      stage.repair()
    })
    thereAndBack(stage, 'M1')
  },
  "a copy of a goal's round"(stage) {
    stage.exchange('M1', () => stage.user('Go on.', [], { kind: 'goal', goalId: 'goal-1', revision: 1, round: 1 }))
    thereAndBack(stage, 'M1')
  },
  'a copy of a message that stands between two results'(stage) {
    stage.exchange('M1', () => {
      stage.reply([], 'read', 'read')
      stage.result()
      stage.user('Aside.', [], { kind: 'plugin', plugin: 'other' })
    })
    thereAndBack(stage, 'M1')
  },
  'a checkpoint that a script sets'(stage) {
    const inner = { rootCallId: 'root', parentCallId: 'root', subCallId: 'inner', name: 'checkpoint', arguments: {} }
    const during = () => {
      stage.add('tool/code-dispatch-start', inner)
      stage.add('tool/code-dispatch', { ...inner, isError: false, content: [] })
    }
    stage.exchange('M1', () => {
      stage.reply([], 'run_code')
      stage.result({ during })
    })
    thereAndBack(stage, 'M1')
    assert.equal(stage.log.timeline.marks.open.length, 1)
  },
}

/** Format 4's catalog is not published. Its `Session` takes the log as a seed instead, which checks less. */
function assertLoads({ version, events, log }: Stage): void {
  const third = version === 0 ? migrated(events) : version === 3 ? reloaded(events) : undefined
  const fourth = third?.map(inFormat4) ?? events
  checkedSession(4, { seed: fourth })
  if (third) assert.deepEqual(outline(readLog(3, third).timeline), outline(log.timeline))
  assert.deepEqual(outline(readLog(4, fourth).timeline), outline(log.timeline))
  assert.doesNotMatch(JSON.stringify(fourth), /"kind":"plugin"|"tool-result"/)
}

const STEPS: ((stage: Stage, pick: string) => void)[] = [
  (stage) => work(stage, `P${stage.events.length}`),
  (stage) => explore(stage, `P${stage.events.length}`),
  (stage, pick) => stage.move(recall(pick)),
  (stage, pick) => stage.move(recall(pick), { scope: 'files', notice: 'Notice.' }),
  (stage, pick) => stage.fold(pick || 'none'),
  (stage) => stage.move(UNDO),
  (stage) => stage.move(UNDO, { crash: true }),
  (stage) => stage.move(UNFOLD),
  (stage) => stage.move(lastBranch(stage)),
  (stage) => stage.request.length > 0 && stage.compact(),
  (stage) => surfaceAt(stage.log.timeline.head).some(({ item }) => item.answers) && stage.turn(() => stage.prune()),
]

for (const version of [0, 3, 4] as const) {
  describe(version === 0 ? 'format 0, once migrated, loads with' : `format ${version} loads with`, () => {
    for (const [name, play] of Object.entries(SEQUENCES)) {
      it(name, () => {
        const stage = new Stage(version)
        play(stage)
        assertLoads(stage)
      })
    }

    it('any series of them', () => {
      const series = fc.array(fc.tuple(fc.constantFrom(...STEPS), fc.nat(5)), { minLength: 6, maxLength: 14 })
      const loads = fc.property(series, (steps) => {
        const stage = new Stage(version)
        const { timeline } = stage.log
        work(stage, 'M1')
        for (const [step, number] of steps) {
          const prompts = promptsTo(timeline.head)
          try {
            step(stage, prompts[number % prompts.length]?.key ?? '')
          } catch (error) {
            if (!(error instanceof RewindError) || error.code === 'UNSUPPORTED_HOST') throw error
          }
          assert.deepEqual(
            timeline.surface.flatMap(({ node }) => node?.key ?? []),
            surfaceAt(timeline.head).map(({ key }) => key),
          )
        }
        assertLoads(stage)
      })
      fc.assert(loads, { seed: 9, numRuns: 60 })
    })
  })
}

describe('what only the newer formats hold', () => {
  const own = (stage: Stage): Json[] =>
    stage.surface.flatMap(({ type, data }) => (/^(system|developer)/.test(type) ? data.message.content : []))

  for (const version of [3, 4] as const) {
    it(`leaves the system prompt of format ${version} to DSH, as last rewritten`, () => {
      const stage = new Stage(version)
      let later = 0
      work(stage, 'M1')
      stage.exchange('M2', () => {
        later = stage.system('Plan first.')
      })
      stage.exchange('M3', () => {
        stage.system('', later)
        stage.system('You are a planner.', stage.surface[0]?.seq)
      })
      const prompts = promptsTo(stage.log.timeline.head).map(({ key }) => key)
      assert.deepEqual(prompts, ['M3', 'M2', 'M1 too', 'M1'])
      thereAndBack(stage, 'M3')
      thereAndBack(stage, 'M1')
      assert.deepEqual(own(stage), [text('You are a planner.')])
      assertLoads(stage)
    })

    it(`keeps an attached file with a report and in a copy, in format ${version}`, () => {
      const stage = new Stage(version)
      stage.exchange('M1', () => stage.user('See these.', [FILE, IMAGE]))
      thereAndBack(stage, 'M1')
      stage.fold('M1')
      assert.deepEqual(stage.request, [{ role: 'user', content: [text('Report.'), FILE, IMAGE] }])
      assertLoads(stage)
    })
  }

  it('keeps a change of tools before the cut, and copies none after it', () => {
    const stage = new Stage(4)
    for (const prompt of ['M1', 'M2']) stage.exchange(prompt, () => stage.developer(`tool of ${prompt}`))
    thereAndBack(stage, 'M2')
    assert.deepEqual(own(stage), [text('You are an agent.'), { type: 'tool-removal', toolName: 'tool of M1' }])
    assertLoads(stage)
  })

  it("repeats neither a reply's stream nor its usage in a copy", () => {
    const stage = new Stage(4)
    stage.exchange('M1')
    thereAndBack(stage, 'M1')
    const { message: _, ...copy } = stage.events.findLast(({ type }) => type === 'assistant/message')?.data ?? {}
    assert.deepEqual(copy, { turn: 4, step: 1, stream: [] })
  })

  it('knows a fork that does not name its parent by the replies that it inherited', () => {
    const forkOf = ({ events }: Stage): Stage => {
      const seed = RELEASES[4].dsh.buildForkSeed(events, events.length - 1)
      return new Stage(4, { seed, inheritedEventCount: events.length, meta: { isSeeded: true } })
    }
    const replies = ({ log }: Stage) =>
      log.timeline.nodes.flatMap(({ key, item }) => (item.role === 'assistant' ? key : []))
    const parent = new Stage(4)
    work(parent, 'M1')
    thereAndBack(parent, 'M1')
    const fork = forkOf(parent)
    fork.exchange('F1')
    const { header } = fork.session
    assert.equal(parent.log.ref.fork, undefined)
    assert.deepEqual(new SessionLog(header, fork.events, '').ref.fork, {
      time: header.createdAt,
      inherited: replies(parent),
    })
    assert.deepEqual(forkOf(fork).log.ref.fork?.inherited, replies(fork))
  })

  for (const type of ['working-directory/change', 'workspace-root/change']) {
    it(`knows from ${type} that DSH has moved the session to another folder, and back`, () => {
      const stage = new Stage(4)
      const relocated = ['/elsewhere', stage.log.ref.cwd].map((cwd) => {
        stage.add(type, { cwd })
        return stage.log.relocated
      })
      assert.deepEqual(relocated, [true, false])
    })
  }
})

describe('a system message that holds only the changed sections, as from DSH 0.2.3 on', () => {
  const SECTIONS = [{ name: 'plan:policy', order: 500, state: 'active', contentIndex: 0 }]

  /** M2 has such a message, after a checkpoint. `then` runs in a further step of that turn. */
  function planning(then = (_: Stage) => {}): Stage {
    const stage = new Stage(4)
    work(stage, 'M1')
    stage.exchange(
      'M2',
      () => stage.reply([], 'checkpoint'),
      () => stage.reply([], 'grep'),
      () => {
        stage.system('Plan first.', undefined, SECTIONS)
        stage.reply([], 'read')
      },
      () => then(stage),
    )
    return stage
  }

  /** DSH sends the whole prompt again if the log's last system message has no sections. */
  function assertRenewed(stage: Stage, expected: boolean): void {
    const { source, content } = stage.events.findLast(({ type }) => type === 'system/message')?.data.message ?? {}
    assert.deepEqual(
      { source, content },
      expected
        ? { source: { kind: 'system-prompt' }, content: [] }
        : { source: { kind: 'system-prompt', sections: SECTIONS }, content: [text('Plan first.')] },
    )
    assert.ok(stage.session.deriveMessages().every((message: Json) => message.content.length > 0))
    assertLoads(stage)
  }

  it('is sent again after a recall that hides it, and not after one that leaves it', () => {
    const stage = planning()
    stage.exchange('M3')
    thereAndBack(stage, 'M3')
    assertRenewed(stage, false)
    thereAndBack(stage, 'M2')
    assertRenewed(stage, true)
  })

  it('is sent again after a switch that hides it and copies steps', () => {
    const stage = new Stage(4)
    work(stage, 'M1')
    const left = stage.request
    stage.move(recall('M1'))
    stage.exchange('N1', () => stage.system('Plan first.', undefined, SECTIONS))
    stage.move(lastBranch(stage))
    assert.deepEqual(stage.request, left)
    assertRenewed(stage, true)
  })

  it("is sent again after the user's fold", () => {
    const stage = planning()
    stage.fold('M2')
    assertRenewed(stage, true)
  })

  it("keeps another plugin from folding it between two steps of the agent's turn", () => {
    const stage = planning()
    stage.turn(() => {
      assert.throws(() => stage.fold(), { code: 'CHANGED' })
      stage.step(() => stage.user('M3'))
    })
    assertRenewed(stage, false)
  })

  it("is sent again after the model's fold, whose step can be folded in turn", () => {
    const stage = planning((open) => {
      open.reply([], 'rewind')
      open.result({ during: () => open.fold() })
    })
    assertRenewed(stage, true)
    thereAndBack(stage, 'M2')
    stage.move(UNFOLD)
    stage.fold('M1')
    assertLoads(stage)
  })
})

describe("DSH 0.1.5's own load rules, before a write", () => {
  const { assertLoadable, lostFeatures } = RELEASES[3].rewind

  it('refuse what its append would take, such as a step that ends with a call unanswered', () => {
    const stage = new Stage(3)
    work(stage, 'M1')
    stage.move(recall('M1'))
    const { timeline } = stage.log
    const plan = planConversation(timeline, resolveTarget(timeline, UNDO, 'both'), timeline.head)
    const batch = batchOn(stage.log)
    batch.add('turn/start', { turn: 3 })
    const { events } = batch.move(3, plan, 'undo')
    assertLoadable(stage.ctx, stage.session, stage.log, events)
    const call = events.findIndex(({ type }) => type === 'tool/call')
    const spoilt = [...events.slice(0, call), { ...events[call], type: 'step/end', data: { turn: 3, step: 1 } }]
    assert.throws(() => assertLoadable(stage.ctx, stage.session, stage.log, spoilt), {
      code: 'UNSUPPORTED_HOST',
      message: /DSH 0\.1\.5-rc\.2, log format 3, it would refuse what Rewind writes: .*tool call/,
    })
    assert.ok(!lostFeatures(stage.ctx).includes('write-check'))
  })

  it('are named as lost on 0.2.0 without its catalog', () => {
    assert.ok(RELEASES[4].rewind.lostFeatures(new Stage(4).ctx).includes('write-check'))
  })
})
