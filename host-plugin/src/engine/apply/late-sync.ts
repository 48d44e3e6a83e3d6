import { existsSync, mkdirSync } from 'node:fs'
import { dirname } from 'node:path'
import { CAN_SYNC_BY_NAME, createFile, SYNCS_IN_BACKGROUND, syncPaths } from '../../platform/durable.ts'
import { ancestorsOf, fsPath, isInside } from '../../platform/paths.ts'
import { type FileState, sameState } from '../../protocol/index.ts'
import type { Write } from '../ledger/records.ts'
import { planExactly } from '../plan/path.ts'
import { planWrites } from '../plan/writes.ts'
import { displacedBy } from '../quarantine/displace.ts'
import type { Quarantine } from '../quarantine/quarantine.ts'
import type { Disk } from './disk.ts'
import type { Intent } from './journal.ts'
import { removeTemporaries, stageFile, swap } from './swap.ts'

// A sync for each file is most of what a large move costs. Where the store has both sides of every write, the move
// therefore commits first and syncs in the background. Its journal stays until then, to redo what a power cut drops.

/** Fewer syncs than this cost nothing that a user notices. */
const MIN_WRITES = 32
const BLOCK_BYTES = 512

export function canSyncLater({ writes, moves, repositories = [], rescued = [] }: Intent, disk: Disk): boolean {
  const isStored = ({ before }: Write): boolean =>
    before.kind !== 'link' && (before.kind !== 'file' || disk.isStored(before.hash))
  const isPlain = !moves && repositories.length + rescued.length === 0
  return CAN_SYNC_BY_NAME && isPlain && writes.length >= MIN_WRITES && writes.every(isStored)
}

/** Makes durable all that the operation wrote, in the workspace and in the quarantine. */
export function syncWritten({ id, session, root, writes }: Intent, quarantine: Quarantine): Promise<void> {
  const slot = quarantine.folderOf(session.id, id)
  const kept = displacedBy(root, writes).map(({ name }) => quarantine.pathOf({ sessionId: session.id, slot: id }, name))
  return syncPaths(
    [
      ...writes.flatMap(({ path, after }) => (after.kind === 'file' ? path : [])),
      ...writes.map(({ path }) => dirname(path)),
      ...kept.flatMap(ancestorsOf).filter((folder) => isInside(slot, folder)),
    ],
    SYNCS_IN_BACKGROUND,
  )
}

/** Whether a file is `after` with some blocks missing or zero, as a power cut leaves one. No editor writes that. */
export function isTorn({ after }: Write, now: FileState, disk: Disk): boolean {
  if (after.kind !== 'file' || now.kind !== 'file' || now.hash === after.hash) return false
  if (now.size !== after.size && (now.size > after.size || now.size % BLOCK_BYTES !== 0)) return false
  const [whole, torn] = [disk.read(after.hash), disk.read(now.hash)]
  return !!whole && !!torn && torn.every((byte, at) => byte === 0 || byte === whole[at])
}

/** Whether a write did not reach the disk. The user may have made the same bytes since, but not with the same mtime. */
function wasDropped(write: Write, disk: Disk): boolean {
  const { path, before, after, mtime } = write
  const now = disk.look(path)
  if (sameState(now, after)) return false
  if (!sameState(now, before)) return isTorn(write, now, disk)
  return mtime === undefined || Math.abs((disk.stat(path)?.mtimeMs ?? 0) - mtime) < 1
}

/** Finishes a committed operation whose process died before it had synced. */
export async function redo(intent: Intent, disk: Disk, quarantine: Quarantine): Promise<void> {
  const { id, session, root, writes } = intent
  for (const { name, hash = '' } of displacedBy(root, writes)) {
    const kept = quarantine.pathOf({ sessionId: session.id, slot: id }, name)
    const bytes = existsSync(fsPath(kept)) ? undefined : disk.read(hash)
    if (!bytes) continue
    mkdirSync(fsPath(dirname(kept)), { recursive: true, mode: 0o700 })
    await createFile(kept, (write) => write(bytes), { mode: 0o600 })
  }
  removeTemporaries(writes, id)
  const dropped = new Map(writes.filter((write) => wasDropped(write, disk)).map((write) => [write.path, write]))
  const plan = planWrites(
    [...dropped.values()].flatMap(({ path, after }) => planExactly(path, after, disk) ?? []),
    disk,
  )
  await swap([...plan.writes.values()], {
    operationId: id,
    disk,
    stage: (write, temporary) =>
      stageFile({ ...write, earlierMtime: dropped.get(write.path)?.earlierMtime }, temporary, disk),
  })
  await syncWritten(intent, quarantine)
}
