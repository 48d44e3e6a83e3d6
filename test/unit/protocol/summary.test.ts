import assert from 'node:assert/strict'
import { outcomeOf, verdictOf, verdictText, warningTexts } from '../../../host-plugin/src/protocol/index.ts'
import { conflict, leaving, plan, row } from './plans.ts'

const told = (more, locale = 'en') => outcomeOf(locale, { plan: plan(more), quarantined: 0 })
const clash = { rows: [conflict('a.txt')], coverage: leaving('conflict', 'a.txt') }

describe('what is said of a plan', () => {
  it('names what was left', () => {
    assert.equal(told(clash).text, 'Recalled “M2”. Left as it is: a.txt.')
    assert.equal(told(clash, 'zh').text, '已撤回“M2”。保持不变：a.txt。')
    assert.deepEqual(verdictOf('en', plan(clash)), { tone: 'warning', text: 'Not everything goes back: a.txt' })
  })

  it('says so when nothing was changed', () => {
    assert.equal(told({ ...clash, scope: 'files' }).text, 'Nothing was changed. Left as it is: a.txt.')
    assert.equal(told({ rows: [row('a')], scope: 'files' }).text, 'Files are back to before “M2”.')
  })

  it('takes a chosen "Conversation only" for no fault', () => {
    const chat = { scope: 'chat', coverage: { ...leaving('chat-only', 'a.txt'), verdict: 'none' } }
    assert.deepEqual([verdictOf('en', plan(chat)).tone, told(chat).tone], ['neutral', 'neutral'])
    assert.deepEqual(warningTexts('en', plan(chat)), [])
  })

  it('says that an undone message is back', () => {
    assert.equal(told({ target: { kind: 'undo' }, undoes: { kind: 'recall' } }).text, '“M2” is back.')
  })

  it('names the step, the file and the hunk', () => {
    const rows = [row('a')]
    assert.equal(told({ target: { kind: 'recall', step: 2 } }).text, 'Back to before step 2 of “M2”.')
    assert.equal(
      told({ target: { kind: 'undo' }, undoes: { kind: 'recall', step: 2 } }).text,
      'Step 2 of “M2” is back.',
    )
    assert.equal(
      told({ rows, target: { kind: 'revert', paths: ['/w/src/a.ts'], line: 7 } }).text,
      'Reverted changes of “M2” at a.ts:7.',
    )
  })

  it('says what to do about a unit that stays, once', () => {
    const command = { text: 'npm install', cwd: '/w' }
    const units = [
      {
        kind: 'dependencies',
        id: 'd',
        label: 'node_modules',
        left: 'mismatch',
        ticked: false,
        tickable: false,
        command,
      },
      { kind: 'git', id: 'g', label: '', actions: [], left: 'kept', ticked: false, tickable: true },
    ]
    const left = { units, coverage: leaving('unit', 'node_modules', '.git') }
    assert.match(
      told(left).text,
      /^Recalled “M2”\. node_modules .* Run `npm install`\. Git stays: you chose to keep it\.$/,
    )
    assert.deepEqual(warningTexts('en', plan(left)), [])
  })

  it('warns of each shortfall that has no row', () => {
    assert.deepEqual(warningTexts('en', plan(clash)), [])
    assert.deepEqual(warningTexts('en', plan({ coverage: leaving('gap', 'data/') })), ['not covered: data/'])
    assert.match(told({ coverage: leaving('unrecorded', 'bash') }).text, /Changes may remain: no record .*bash/)
  })

  it('keeps the Chinese for "overwritten" out of the coverage', () => {
    assert.doesNotMatch(
      verdictText('zh', clash.coverage) + warningTexts('zh', plan({ coverage: leaving('gap', 'a') })),
      /覆盖/,
    )
  })
})
