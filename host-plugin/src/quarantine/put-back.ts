import { readFileSync } from 'node:fs'
import { type FileState, RewindError, rowText } from '../protocol/index.ts'
import { Disk } from '../recall/disk.ts'
import { planFiles } from '../recall/plan-files.ts'
import type { Transactions, Watcher } from '../recall/transactions.ts'
import type { ContentStore } from '../store/content-store.ts'
import { fromBytes, fsPath } from '../store/paths.ts'
import { newOperationId } from '../timeline/ids.ts'
import { labelOf } from '../tracking/label.ts'
import { realPath } from '../tracking/real-path.ts'
import type { Quarantine, SlotId } from './quarantine.ts'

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
  watcher: Watcher,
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
