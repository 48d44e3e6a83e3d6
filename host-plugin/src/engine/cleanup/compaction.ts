import { writeFileSync } from 'node:fs'
import { removeFile } from '../../platform/durable.ts'
import type { Pausable } from '../../platform/slices.ts'
import type { Blobs } from '../blobs/blobs.ts'
import type { Pack } from '../blobs/pack.ts'
import type { LiveBlobs } from './live-blobs.ts'

/** Copying a pack is worth it once this much of it is waste, or the budget needs the room. */
const WASTE = 0.3
const MAX_SMALL_PACKS = 16

/**
 * The packs to rewrite, most wasteful first, so that each frees room before the next needs it. One blob that nothing
 * needs is reason enough for a small pack, and in a purge for any: it may be the last copy of a deleted secret.
 */
export function* choosePacks(blobs: Blobs, live: LiveBlobs, bytesToFree: number, isPurge: boolean): Pausable<Pack[]> {
  const seen = new Set<number>()
  const usage: { pack: Pack; waste: number; share: number; hasDead: boolean }[] = []
  for (const pack of blobs.packs) {
    if (live.isBeingWritten(pack)) continue
    let waste = pack.bytes
    let hasDead = false
    for (const [row, weight] of pack.weights().entries()) {
      const key = pack.key(row)
      const isLive = live.has(key)
      hasDead ||= !isLive
      if (!isLive || seen.has(key)) continue
      seen.add(key)
      waste -= weight
    }
    usage.push({ pack, waste, hasDead, share: pack.bytes > 0 ? waste / pack.bytes : 1 })
    yield
  }
  const isSmall = (pack: Pack): boolean => pack.bytes < blobs.packBytes / 8
  const merges = usage.filter(({ pack }) => isSmall(pack)).length > MAX_SMALL_PACKS
  let freed = 0
  return usage
    .sort((a, b) => b.share - a.share)
    .filter(({ pack, waste, share, hasDead }) => {
      const isWorthIt = share >= WASTE || (freed < bytesToFree && share > 0.01)
      const isChosen = isWorthIt || (isSmall(pack) ? merges || hasDead : isPurge && hasDead)
      if (isChosen) freed += waste
      return isChosen
    })
    .map(({ pack }) => pack)
}

/** Removes packs, after copying out what is needed. `gather` must read who needs what afresh, once the packs are doomed. */
export function* compact(blobs: Blobs, packs: Pack[], gather: () => Pausable<LiveBlobs>): Pausable {
  try {
    for (const pack of packs) writeFileSync(pack.doomPath, '', { mode: 0o600 })
    const { losses } = blobs
    const live = yield* gather()
    for (const pack of packs) {
      if (live.isBeingWritten(pack)) continue
      for (let row = 0; row < pack.count; row++) {
        if (!live.has(pack.key(row))) continue
        blobs.rescue({ pack, row })
        yield
      }
      blobs.sync()
      if (blobs.losses > losses) throw new Error(`The copies out of ${pack.dataPath} could not be made durable.`)
      pack.remove()
      yield
    }
  } finally {
    for (const pack of packs) removeFile(pack.doomPath)
    blobs.refresh()
  }
}
