import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import { applyEdits, editsOf } from '../../../../host-plugin/src/engine/plan/diff.ts'

/** The fewest removals and insertions, by the textbook table. */
function distance(a: string[], b: string[]): number {
  let row = Array.from({ length: b.length + 1 }, (_, j) => j)
  for (const [i, line] of a.entries()) {
    const next = [i + 1]
    for (const [j, other] of b.entries()) next.push(line === other ? row[j] : 1 + Math.min(row[j + 1], next[j]))
    row = next
  }
  return row[b.length]
}

describe('the edits between two texts', () => {
  it('are given up only when more lines would move than the limit allows', () => {
    const outcomes = new Set<boolean>()
    const anyText = fc.array(fc.nat(25), { minLength: 20, maxLength: 40 })
    const anyMoves = fc.array(fc.tuple(fc.nat(19), fc.nat(19)), { maxLength: 8 })
    const property = fc.property(anyText, anyMoves, fc.integer({ min: 1, max: 8 }), (numbers, moves, limit) => {
      const old = numbers.map((n) => `${n}\n`)
      const now = [...old]
      for (const [from, to] of moves) now.splice(to, 0, ...now.splice(from, 1))
      const edits = editsOf(old, now, limit)
      outcomes.add(edits === undefined)
      if (edits) assert.deepEqual(applyEdits(old, edits), now)
      else assert.ok(distance(old, now) > limit)
    })
    fc.assert(property, { seed: 5, numRuns: 1000 })
    assert.equal(outcomes.size, 2)
  })
})
