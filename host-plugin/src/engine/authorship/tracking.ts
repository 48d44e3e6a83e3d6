import { type CallSite, recordId } from '../ledger/records.ts'
import { Edits } from './edits.ts'
import { KnownWrites } from './known-writes.ts'
import { Saves } from './saves.ts'
import { Windows } from './windows.ts'
import type { WorkspaceParts } from './workspace.ts'
import { Workspaces } from './workspaces.ts'

/** Wires the parts that find out who changed what. */
export function createTracking(parts: WorkspaceParts) {
  const { content, ledgers, board, onError } = parts
  const workspaces = new Workspaces(parts)
  const knownWrites = new KnownWrites(workspaces, board, onError)
  const windows = new Windows({ workspaces, knownWrites, ledgers, board, onError })
  return {
    workspaces,
    knownWrites,
    windows,
    edits: new Edits({ workspaces, knownWrites, content, ledgers, board }),
    saves: new Saves(knownWrites, ledgers, onError),
    /** Records that these calls wrote nothing but what is recorded already. */
    async prove({ session, anchor, tool }: CallSite, calls: string[]): Promise<void> {
      await windows.settled(session.id)
      ledgers.add(session, { type: 'record', id: recordId(), time: Date.now(), anchor, tool, changes: [], calls })
    },
    /** Records that a call wrote out of sight: an opening that nothing closes. */
    unrecorded({ session, anchor, tool }: CallSite): void {
      ledgers.add(session, { type: 'open', id: recordId(), time: Date.now(), anchor, tool })
    },
  }
}
