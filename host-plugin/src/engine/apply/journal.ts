import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile, renamePath, replaceFile, syncFolder, TEMPORARY } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { type OwnedFile, SELF, sweep } from '../../platform/processes.ts'
import { seal, unseal } from '../../platform/sealed-line.ts'
import type { MoveKind } from '../../protocol/index.ts'
import type { Operation, Rename, SessionRef, Write } from '../ledger/records.ts'
import type { Rescued } from '../quarantine/displace.ts'

/** What is left to do once the files are in place. */
export interface DueMove {
  readonly kind: MoveKind
  /** What the move refers to in the conversation, such as the message recalled. */
  readonly ref: string
  readonly operationId: string
  /** The key of the node at which the conversation ended; empty if it had none. */
  readonly from: string
  /** The paths that the model must be told of, once the conversation has moved and if it can no longer. */
  readonly disagreeing: readonly string[]
  readonly written: readonly string[]
  /** The agent may have changed more than is known. */
  readonly incomplete: boolean
  /** What is left to do about each unit that stays, in English. */
  readonly advice?: readonly string[]
}

/** All that an operation does, with what the ledger is told once it is done. */
export interface Intent extends Omit<Operation, 'type' | 'time'> {
  readonly session: SessionRef
  /** The real path of the session's folder. */
  readonly root: string
  /** What comes before `writes`, which then name each path as it is after the renames. */
  readonly moves?: {
    readonly folders: readonly { readonly path: string; readonly mode: number }[]
    readonly renames: readonly Rename[]
    /** The operation's writes as the ledger needs them. */
    readonly writes: readonly Write[]
  }
  /** The versions that go to the quarantine from the store. */
  readonly rescued?: readonly Rescued[]
  /** The writes are synced after the commit, and the journal stays until they are. */
  readonly syncsLater?: boolean
  /** Missing where only files move, as when one is put back from the quarantine. */
  readonly move?: DueMove
}

export interface Journal {
  readonly id: string
  readonly owner: string
  readonly committed: boolean
}

/**
 * One file for each operation under way, named `<id>.<owner>.open`. Renaming it to `.committed` is the commit record:
 * until then the operation is rolled back, and from then on it is completed.
 */
export class Journals {
  private readonly folder: string

  constructor(folder: string) {
    this.folder = folder
  }

  begin(intent: Intent): void {
    this.write({ id: intent.id, owner: SELF, committed: false }, intent)
  }

  write(journal: Journal, intent: Intent): void {
    replaceFile(this.fileOf(journal), seal(intent))
    this.sync()
  }

  commit(journal: Journal): Journal {
    return this.rename(journal, { ...journal, committed: true })
  }

  sync(): void {
    syncFolder(this.folder)
  }

  /** Takes over a dead process's journal. Of several that try, one wins. */
  adopt(journal: Journal): Journal | undefined {
    return unlessMissing(() => this.rename(journal, { ...journal, owner: SELF }))
  }

  close(journal: Journal): void {
    removeFile(this.fileOf(journal))
  }

  /** `undefined` if the journal is gone or damaged. */
  read(journal: Journal): Intent | undefined {
    return unseal<Intent>(unlessMissing(() => readFileSync(this.fileOf(journal), 'utf8')) ?? '')
  }

  /** Also sweeps what was left of a journal that was never finished. */
  list(): Journal[] {
    const isLeftover = ({ name, owner, alive }: OwnedFile): boolean =>
      TEMPORARY.test(name) && (owner === SELF || !alive)
    return sweep(this.folder, 1, isLeftover).flatMap(({ name, owner }) => {
      const [id = '', , state] = name.split('.')
      return TEMPORARY.test(name) ? [] : { id, owner, committed: state === 'committed' }
    })
  }

  private rename(from: Journal, to: Journal): Journal {
    renamePath(this.fileOf(from), this.fileOf(to))
    return to
  }

  private fileOf({ id, owner, committed }: Journal): string {
    return join(this.folder, `${id}.${owner}.${committed ? 'committed' : 'open'}`)
  }
}
