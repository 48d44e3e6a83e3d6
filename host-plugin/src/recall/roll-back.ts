import { existsSync, lstatSync, rmSync } from 'node:fs'
import { type FileState, sameState } from '../protocol/index.ts'
import { displacedBy, linkOrCopy } from '../quarantine/displace.ts'
import type { Quarantine } from '../quarantine/quarantine.ts'
import { unlessMissing } from '../store/errno.ts'
import { fsPath } from '../store/paths.ts'
import type { Write } from '../tracking/records.ts'
import type { Disk } from './disk.ts'
import type { Intent } from './journal.ts'
import { planFiles } from './plan-files.ts'
import { stageFromStore, swap, temporaryOf } from './swap.ts'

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
export async function rollBack(
  { id, session, root, writes }: Intent,
  disk: Disk,
  quarantine: Quarantine,
): Promise<void> {
  const slot = { sessionId: session.id, slot: id }
  for (const { path } of writes) unlessMissing(() => rmSync(fsPath(temporaryOf(path, id)), { force: true }))
  const turns = writes
    .map((write) => ({ write, now: disk.look(write.path) }))
    .filter(({ write, now }) => !sameState(now, write.before) && isOurDoing(write, now))
    .map(({ write, now }) => ({ path: write.path, from: now, to: write.before, flips: [] }))
  const kept = new Map(displacedBy(root, writes).map(({ path, name }) => [path, quarantine.pathOf(slot, name)]))
  const plan = planFiles(turns, disk, {})
  await swap(plan.writes, {
    operationId: id,
    disk,
    stage: (write, temporary) => {
      // The quarantined file is the original itself, with its times, and linking it back needs no room on the disk.
      const original = kept.get(write.path)
      if (original && write.after.kind === 'file' && existsSync(fsPath(original)))
        return linkOrCopy(original, temporary, write.after.mode)
      return stageFromStore(write, temporary, disk)
    },
  })
  const restored = new Set(plan.writes.map(({ path }) => path))
  const before = new Map(writes.map((write) => [write.path, write.before]))
  const isHome = (path: string): boolean =>
    restored.has(path) || sameState(disk.look(path), before.get(path) as FileState)
  quarantine.retain(slot, ({ path }) => !isHome(path) && !isSameFile(path, kept.get(path)))
}

/** A path that was never swapped is still one file with its link in the quarantine. */
function isSameFile(path: string, other: string | undefined): boolean {
  const [a, b] = [path, other].map((each) =>
    each ? unlessMissing(() => lstatSync(fsPath(each), { bigint: true })) : undefined,
  )
  return a !== undefined && a.ino === b?.ino && a.dev === b.dev
}
