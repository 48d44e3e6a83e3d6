import assert from 'node:assert/strict'
import { spawnSync } from 'node:child_process'
import * as fc from 'fast-check'
import { countLines, mergeText } from '../../../../host-plugin/src/engine/plan/text.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { writeTree } from '../../../rig/tree.ts'

const bytes = (lines: readonly string[]): Buffer => Buffer.from(lines.join(''), 'latin1')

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
  it('gives what git merge-file gives, and finds the same conflicts', () => {
    const cwd = scratch()
    const verdicts = new Set<boolean>()
    const check = (ours: string[], theirs: string[], ending: string, isLastEnded: boolean): void => {
      // Each line is unlike all others, so that there is one right alignment. The bytes are GBK.
      const base = ours.map((_, n) => `\xc4\xe3 ${n}${n < ours.length - 1 || isLastEnded ? ending : ''}`)
      const files = {
        base: bytes(base),
        wanted: bytes(edited(base, ours, 'ours')),
        present: bytes(edited(base, theirs, 'theirs')),
      }
      writeTree(cwd, files)
      const git = spawnSync('git', ['merge-file', '-p', 'present', 'base', 'wanted'], { cwd })
      assert.ifError(git.error)
      verdicts.add(git.status === 0)
      assert.deepEqual(mergeText(files.base, files.wanted, files.present), git.status === 0 ? git.stdout : undefined)
    }
    fc.assert(fc.property(anyEdits, anyEdits, fc.constantFrom('\n', '\r\n'), fc.boolean(), check), {
      seed: 4,
      numRuns: 250,
    })
    assert.equal(verdicts.size, 2)
  })

  it('keeps both sides of a file with many equal lines, where each changed its own half', () => {
    const anyHalf = fc.array(fc.constantFrom('}\n', '\n', 'x\n'), { maxLength: 12 })
    const middle = Array.from({ length: 30 }, (_, n) => `middle ${n}\n`)
    const file = (top: string[], bottom: string[]) => bytes([...top, ...middle, ...bottom])
    fc.assert(
      fc.property(anyHalf, anyHalf, anyHalf, anyHalf, (top, bottom, ours, theirs) => {
        assert.deepEqual(mergeText(file(top, bottom), file(ours, bottom), file(top, theirs)), file(ours, theirs))
      }),
      { seed: 4, numRuns: 500 },
    )
  })

  it('merges a hundred thousand equal lines', () => {
    const lines = Array<string>(100_000).fill('0,0,0\n').with(50_000, 'middle\n')
    const merged = mergeText(bytes(lines), bytes(lines.with(5, 'ours\n')), bytes(lines.with(99_000, 'theirs\n')))
    assert.ok(merged?.equals(bytes(lines.with(5, 'ours\n').with(99_000, 'theirs\n'))))
  })

  it('neither merges nor counts what holds a NUL', () => {
    const utf16 = (text: string) => Buffer.from(text, 'utf16le')
    const [base, ours, theirs] = [utf16('a\nb\nc\n'), utf16('A\nb\nc\n'), utf16('a\nb\nC\n')]
    assert.equal(mergeText(base, ours, theirs), undefined)
    assert.equal(countLines(base, ours), undefined)
  })
})
