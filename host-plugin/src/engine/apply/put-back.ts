import { readFileSync } from 'node:fs'
import { labelOf } from '../../platform/label.ts'
import { fromBytes, fsPath } from '../../platform/paths.ts'
import { realPath } from '../../platform/real-path.ts'
import { type FileState, newOperationId, RewindError, rowText } from '../../protocol/index.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { planFiles } from '../plan/files.ts'
import type { Quarantine, SlotId } from '../quarantine/quarantine.ts'
import { Disk } from './disk.ts'
import type { CallControl, Transactions } from './transactions.ts'

interface Parts {
  readonly content: ContentStore
  readonly quarantine: Quarantine
  readonly transactions: Transactions
}

/** Returns a quarantined file to where it came from. What stands there takes its place in the quarantine. */
export function putBack(
  { content, quarantine, transactions }: Parts,
  id: SlotId,
  name: string,
  watcher: CallControl,
): Promise<void> {
  const { slot, file, path: kept } = quarantine.find(id, name)
  const root = realPath(slot.cwd)
  return transactions.locked(root, async () => {
    const bytes = readFileSync(fsPath(kept))
    const to: FileState =
      file.kind === 'link'
        ? { kind: 'link', target: fromBytes(bytes) }
        : { kind: 'file', hash: content.put(bytes), size: bytes.length, mode: file.mode }
    const disk = new Disk(content)
    const { rows, writes } = planFiles([{ path: file.path, from: disk.look(file.path), to, flips: [] }], disk, {})
    const refused = rows.find((row) => !row.ticked)
    if (refused) {
      const cause = rowText('en', { ...refused, label: labelOf(root, file.path) })
      throw new RewindError('WRITE_FAILED', `${file.path}: ${cause}`)
    }
    const intent = { id: newOperationId(), session: { id: id.sessionId, cwd: slot.cwd }, root, writes, flips: [] }
    await transactions.run(intent, disk, { title: slot.title, operation: 'put-back' }, watcher)
    transactions.afterCommit(() => quarantine.remove(id, [name]))
  })
}
