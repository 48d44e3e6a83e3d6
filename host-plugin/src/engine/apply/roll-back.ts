import { lstatSync } from 'node:fs'
import { createFile } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { fsPath, statOf } from '../../platform/paths.ts'
import { type FileState, sameState } from '../../protocol/index.ts'
import { PERMISSIONS } from '../blobs/read-file.ts'
import type { Write } from '../ledger/records.ts'
import { planExactly } from '../plan/path.ts'
import { planWrites } from '../plan/writes.ts'
import { copyOf, displacedBy, rescuedFiles, tryLink } from '../quarantine/displace.ts'
import type { Quarantine } from '../quarantine/quarantine.ts'
import type { Disk } from './disk.ts'
import type { Intent } from './journal.ts'
import { isTorn } from './late-sync.ts'
import { removeTemporaries, stageFile, swap } from './swap.ts'

/** Whether `now` is something that the swap makes of the path: its end, or a stage on the way. */
function isOurDoing({ before, after }: Write, now: FileState): boolean {
  if (sameState(now, after)) return true
  if (now.kind === 'absent') return before.kind === 'folder' ? after.kind !== 'folder' : after.kind === 'folder'
  return now.kind === 'folder' && (before.kind === 'folder' || after.kind === 'folder')
}

/**
 * Takes back whatever part of an uncommitted operation was done, and can be run again if it is itself cut short.
 * A path that someone has changed since is left alone, and its displaced bytes stay in the quarantine.
 */
export async function rollBackFiles(
  { id, session, root, writes, rescued, syncsLater }: Intent,
  disk: Disk,
  quarantine: Quarantine,
): Promise<void> {
  const slot = { sessionId: session.id, slot: id }
  removeTemporaries(writes, id)
  const displaced = displacedBy(root, writes).map((file) => ({ ...file, kept: quarantine.pathOf(slot, file.name) }))
  // A copy that was cut short is not the original, whose path was then never swapped.
  const originals = new Map(
    displaced.filter(({ kept, size }) => (statOf(kept)?.size ?? -1) >= size).map(({ path, kept }) => [path, kept]),
  )
  const undone = writes.filter((write) => {
    const now = disk.look(write.path)
    return !sameState(now, write.before) && (isOurDoing(write, now) || (syncsLater && isTorn(write, now, disk)))
  })
  for (const { path, before } of undone) {
    const original = originals.get(path)
    // The store's copy may be damaged, and it has none of a large file.
    if (original && before.kind === 'file') disk.contents.foundAt(before.hash, original)
  }
  const plan = planWrites(
    undone.flatMap(({ path, before }) => planExactly(path, before, disk) ?? []),
    disk,
  )
  await swap([...plan.writes.values()], {
    operationId: id,
    disk,
    async stage(write, temporary) {
      // The quarantined file is the original itself, with its times, and linking it back needs no room on the disk.
      const original = originals.get(write.path)
      if (!original || write.after.kind !== 'file') await stageFile(write, temporary, disk)
      else if (((statOf(original)?.mode ?? 0) & PERMISSIONS) !== write.after.mode || !tryLink(original, temporary))
        await createFile(temporary, copyOf(original), { mode: write.after.mode, owner: statOf(write.path) })
    },
  })
  const before = new Map(writes.map((write) => [write.path, write.before]))
  const isSpare = ({ path, kept }: { path: string; kept: string }): boolean =>
    !originals.has(path) ||
    sameState(plan.writes.get(path)?.after ?? disk.look(path), before.get(path) as FileState) ||
    isSameFile(path, kept)
  quarantine.remove(
    slot,
    [...displaced.filter(isSpare), ...rescuedFiles(root, rescued)].map(({ name }) => name),
  )
}

/** A path that was never swapped is still one file with its link in the quarantine. */
function isSameFile(path: string, other: string): boolean {
  const [a, b] = [path, other].map((each) => unlessMissing(() => lstatSync(fsPath(each), { bigint: true })))
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev
}
