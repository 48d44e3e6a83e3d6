import assert from 'node:assert/strict'
import { parseCommandLine } from '../../../host-plugin/src/plugin/entry/command-line.ts'
import { say } from '../../../host-plugin/src/protocol/index.ts'

const move = (move, more = {}) => ({ kind: 'move', move, preview: false, options: {}, stop: false, ...more })
const recall = (number, more) => move({ kind: 'recall', number }, more)

describe('the command line', () => {
  const accepted = {
    ' Undo ': move({ kind: 'undo' }),
    'plan\u3000１': recall('1', { preview: true }),
    '2 —files-only': recall('2', { options: { scope: 'files' } }),
    '2. －－Chat-only': recall('2', { options: { scope: 'chat' } }),
    '--stop 2 --keep-git –exact': recall('2', { options: { keepGit: true, exact: true }, stop: true }),
    '２。３': move({ kind: 'recall', number: '2', step: 3 }),
    LIST: { kind: 'list' },
    'steps 2': { kind: 'steps', number: '2' },
    'plan revert 2.1 --all': move({ kind: 'revert', number: '2', step: 1 }, { preview: true, options: { all: true } }),
    'revert 1 "My Notes.md" \'a "b"\' “文 档” src\\Ａ.ts "--odd" it\'s': move({
      kind: 'revert',
      number: '1',
      paths: ['My Notes.md', 'a "b"', '文 档', 'src\\Ａ.ts', '--odd', "it's"],
    }),
    'fold 2 the "Port': { kind: 'fold', number: '2', focus: 'the "Port', stop: false },
    'fold 2 --stop the port': { kind: 'fold', number: '2', focus: 'the port', stop: true },
    'fold --stop 2': { kind: 'fold', number: '2', focus: undefined, stop: true },
  }
  for (const [line, expected] of Object.entries(accepted))
    it(`reads ${line.trim()}`, () => assert.deepEqual(parseCommandLine(line), expected))

  const refused = {
    udno: /Did you mean "undo"/,
    'plna 2': /Did you mean "plan"/,
    '1 --file-only': /Did you mean "--files-only"/,
    '1 --force': /Unknown flag --force/,
    everything: /"everything" is not a number/,
    plan: /A number is missing/,
    '1 2': /"2" is one word too many/,
    '1.0': /counted from 1/,
    'fold 1.2': /whole number/,
    'plan fold 1': /has no plan/,
    'fold 1 --all': /no flag but --stop/,
    '1 --chat-only --files-only': /exclude each other/,
    'undo --chat-only': /goes with a recall/,
    'revert 1 "a b': /not closed/,
    'revert 1 ""': /path is empty/,
  }
  for (const [line, pattern] of Object.entries(refused)) {
    it(`refuses ${line}`, () =>
      assert.throws(
        () => parseCommandLine(line),
        ({ phrase, args }) => pattern.test(say('en', phrase, ...args)),
      ))
  }
})
