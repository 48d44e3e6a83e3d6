import { createHash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { chunksOf } from '../../platform/io.ts'
import { fromBytes, fsPath } from '../../platform/paths.ts'
import { realPath } from '../../platform/real-path.ts'
import { type FileState, newOperationId, type QuarantinedFile, RewindError } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { planExactly } from '../plan/path.ts'
import { missedGoals } from '../plan/verdict.ts'
import { planWrites } from '../plan/writes.ts'
import type { Quarantine, SlotId } from '../quarantine/quarantine.ts'
import { Disk } from './disk.ts'
import type { CallControl, Transactions } from './transactions.ts'

interface Parts {
  readonly content: ContentStore
  readonly quarantine: Quarantine
  readonly transactions: Transactions
}

function stateOf({ kind, mode, name }: QuarantinedFile, kept: string, disk: Disk): FileState {
  if (kind === 'repository') throw new RewindError('NO_SUCH_FILE', name)
  if (kind === 'link') return { kind, target: fromBytes(readFileSync(fsPath(kept))) }
  const digest = createHash('sha256')
  let size = 0
  for (const chunk of chunksOf(kept)) {
    digest.update(chunk)
    size += chunk.length
  }
  const hash = digest.digest('hex')
  disk.contents.foundAt(hash, kept)
  return { kind, hash, size, mode }
}

/** Returns a quarantined file to where it came from. What stands there takes its place in the quarantine. */
export function putBack(
  { content, quarantine, transactions }: Parts,
  id: SlotId,
  name: string,
  control: CallControl,
): Promise<void> {
  const { slot, file, path: kept } = quarantine.find(id, name)
  const root = realPath(slot.cwd)
  return transactions.locked(root, async () => {
    const disk = new Disk(content)
    const wanted = stateOf(file, kept, disk)
    const plan = planExactly(file.path, wanted, disk)
    const tree = planWrites(plan ? [plan] : [], disk)
    if (missedGoals(tree).length > 0) throw new RewindError('PATH_BLOCKED', file.path)
    const writes = [...tree.writes.values()]
    const intent = { id: newOperationId(), session: { id: id.sessionId, cwd: slot.cwd }, root, writes, flips: [] }
    await transactions.run(intent, disk, { title: slot.title, subject: slot.subject, operation: 'put-back' }, control)
    transactions.afterCommit(() => quarantine.remove(id, [name]))
  })
}
