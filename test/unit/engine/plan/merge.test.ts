import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import * as fc from 'fast-check'
import { mergeText } from '../../../../host-plugin/src/engine/plan/merge.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { writeTree } from '../../../rig/tree.ts'

const bytes = (lines: readonly string[]): Buffer => Buffer.from(lines.join(''), 'latin1')

/** The merge of three texts, with ` (clash)` if it is not clean. */
function merged(base: string, wanted: string, present: string): string {
  const result = mergeText(Buffer.from(base), Buffer.from(wanted), Buffer.from(present))
  return `${result?.bytes}${result?.clean ? '' : ' (clash)'}`
}

/** What a side does at each line of the base. `same` writes the text that the other side would. */
const anyEdits = fc.array(
  fc.oneof(
    { weight: 16, arbitrary: fc.constant('keep') },
    ...['drop', 'change', 'insert', 'same'].map((edit) => fc.constant(edit)),
  ),
  { minLength: 12, maxLength: 12 },
)

function edited(base: readonly string[], edits: readonly string[], side: string): string[] {
  return base.flatMap((line, n) => {
    const results: Record<string, string[]> = {
      drop: [],
      change: [`${side} ${line}`],
      insert: [`${side} before ${n}\n`, line],
      same: [`both ${line}`],
    }
    return results[edits[n] ?? 'keep'] ?? line
  })
}

describe('merging text', () => {
  it('gives what git merge-file gives wherever git finds no conflict, and never drops a line of the present', () => {
    const cwd = scratch()
    const seen = new Set<string>()
    const check = (ours: string[], theirs: string[], ending: string, isLastEnded: boolean): void => {
      // Each line is unlike all others, so that there is one right alignment. The bytes are GBK.
      const base = ours.map((_, n) => `\xc4\xe3 ${n}${n < ours.length - 1 || isLastEnded ? ending : ''}`)
      const present = edited(base, theirs, 'theirs')
      const files = { base: bytes(base), wanted: bytes(edited(base, ours, 'ours')), present: bytes(present) }
      writeTree(cwd, files)
      const git = spawnSync('git', ['merge-file', '-p', 'present', 'base', 'wanted'], { cwd })
      assert.ifError(git.error)
      const result = mergeText(files.base, files.wanted, files.present) ?? assert.fail('Not merged.')
      seen.add(`git ${git.status === 0}, ours ${result.clean}`)
      if (git.status === 0) assert.deepEqual(result, { bytes: git.stdout, clean: true })
      for (const line of present.filter((each) => each.startsWith('theirs')))
        assert.ok(result.bytes.toString('latin1').includes(line), line)
    }
    fc.assert(fc.property(anyEdits, anyEdits, fc.constantFrom('\n', '\r\n'), fc.boolean(), check), {
      seed: 4,
      numRuns: 250,
    })
    assert.equal(seen.size, 3)
  })

  it('merges changes on neighbouring lines, and clashes on the same line', () => {
    const anyOwners = fc.array(fc.constantFrom('nobody', 'ours', 'theirs'), { minLength: 1, maxLength: 10 })
    fc.assert(
      fc.property(anyOwners, (owners) => {
        const text = (...sides: string[]) =>
          owners.map((owner, n) => `${sides.includes(owner) ? owner : 'line'} ${n}\n`).join('')
        assert.equal(merged(text(), text('ours'), text('theirs')), text('ours', 'theirs'))
      }),
      { seed: 4, numRuns: 200 },
    )
    assert.equal(merged('a\ncall\nb\n', 'a\nb\n', 'mine\ncall\nb\n'), 'mine\nb\n')
    assert.equal(merged('a\nb\nc\nd\n', 'A\nb\nC\nd\n', 'a\nb\nmine\nd\n'), 'A\nb\nmine\nd\n (clash)')
    assert.equal(merged('a\n', 'a\nours\n', 'a\nmine\n'), 'a\nmine\n (clash)')
  })

  it('finishes a change that the user has begun by hand', () => {
    assert.equal(merged('a\nx\ny\nz\nb\n', 'a\nb\n', 'a\nx\nz\nb\n'), 'a\nb\n')
    assert.equal(merged('A\nB\nc\n', 'a\nb\nc\n', 'a\nB\nc\n'), 'a\nb\nc\n')
  })

  it('neither doubles a line that both sides put back, nor joins two lines into one', () => {
    assert.match(merged('X\nc\n', 'a\nb\nc\n', 'a\nX\nc\n'), /\(clash\)$/)
    assert.match(merged('a\nX\n', 'a\nb\n', 'mine\nb\nX\n'), /\(clash\)$/)
    assert.match(merged('a\n', 'b', 'a\nmine\n'), /\(clash\)$/)
  })

  it('keeps both sides of a file with many equal lines, where each changed its own half', () => {
    const anyHalf = fc.array(fc.constantFrom('}\n', '\n', 'x\n'), { maxLength: 12 })
    const middle = Array.from({ length: 30 }, (_, n) => `middle ${n}\n`)
    const file = (top: string[], bottom: string[]) => [...top, ...middle, ...bottom].join('')
    fc.assert(
      fc.property(anyHalf, anyHalf, anyHalf, anyHalf, (top, bottom, ours, theirs) => {
        assert.equal(merged(file(top, bottom), file(ours, bottom), file(top, theirs)), file(ours, theirs))
      }),
      { seed: 4, numRuns: 500 },
    )
  })

  it('merges a hundred thousand equal lines', () => {
    const lines = Array<string>(100_000).fill('0,0,0\n').with(50_000, 'middle\n')
    const result = mergeText(bytes(lines), bytes(lines.with(5, 'ours\n')), bytes(lines.with(99_000, 'theirs\n')))
    assert.ok(result?.bytes.equals(bytes(lines.with(5, 'ours\n').with(99_000, 'theirs\n'))))
  })

  const FORMS: Record<string, (text: string) => Buffer> = {
    'lone CR line ends': (text) => Buffer.from(text.replaceAll('\n', '\r')),
    'UTF-16LE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le'),
    'UTF-16BE': (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16(),
  }
  for (const [name, form] of Object.entries(FORMS)) {
    it(`merges a file with ${name}`, () => {
      // In UTF-16, 上 has the byte of a line feed.
      const result = mergeText(form('a\n上\nc\n'), form('A\n上\nc\n'), form('a\n上\nC\n'))
      assert.deepEqual(result, { bytes: form('A\n上\nC\n'), clean: true })
    })
  }

  it('does not merge a binary file', () => {
    assert.equal(mergeText(bytes(['\0\na\nb\n']), bytes(['\0\nA\nb\n']), bytes(['\0\na\nB\n'])), undefined)
  })
})
