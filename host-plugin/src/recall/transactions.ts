import { createHash } from 'node:crypto'
import { messageOf, type Progress, type QuarantineSlot, RewindError } from '../protocol/index.ts'
import { displace, displacedBy, restrict } from '../quarantine/displace.ts'
import type { Quarantine } from '../quarantine/quarantine.ts'
import type { ContentStore } from '../store/content-store.ts'
import type { Layout } from '../store/layout.ts'
import { acquireLock } from '../store/lock.ts'
import { isAlive, SELF } from '../store/owner.ts'
import type { Ledgers } from '../tracking/ledgers.ts'
import { hashesOf, type Write } from '../tracking/records.ts'
import { Disk } from './disk.ts'
import { type DueMove, type Intent, type Journal, Journals } from './journal.ts'
import { rollBack } from './roll-back.ts'
import { stageFromStore, swap } from './swap.ts'

const LOCK_WAIT_MS = 15_000

export interface Watcher {
  readonly signal: AbortSignal
  onProgress(progress: Progress): void
}

/** Changes files all or nothing, across errors and crashes. */
export class Transactions {
  /** The operations that this thread is running, which recovery leaves alone. */
  private readonly running = new Set<string>()
  private readonly journals: Journals
  private readonly layout: Layout
  private readonly content: ContentStore
  private readonly ledgers: Ledgers
  private readonly quarantine: Quarantine
  private readonly onError: (error: unknown) => void

  constructor(parts: {
    layout: Layout
    content: ContentStore
    ledgers: Ledgers
    quarantine: Quarantine
    onError(error: unknown): void
  }) {
    this.journals = new Journals(parts.layout.journals)
    this.layout = parts.layout
    this.content = parts.content
    this.ledgers = parts.ledgers
    this.quarantine = parts.quarantine
    this.onError = parts.onError
  }

  /** Runs `task` as the only one, in any process, that changes this workspace. */
  async locked<T>(root: string, task: () => Promise<T>): Promise<T> {
    const name = createHash('sha256').update(root).digest('hex').slice(0, 16)
    const release = await acquireLock(this.layout.locks, `workspace-${name}`, LOCK_WAIT_MS)
    if (!release) throw new RewindError('WORKSPACE_LOCKED', root)
    try {
      return await task()
    } finally {
      release()
    }
  }

  /**
   * Makes the writes and commits, under the workspace's lock. Gives the number of files quarantined.
   * A journal with a move stays until `close`; after an error nothing has changed.
   */
  async run(
    intent: Intent,
    disk: Disk,
    about: Pick<QuarantineSlot, 'title' | 'operation'>,
    watcher: Watcher,
  ): Promise<number> {
    const { id, session, root, writes } = intent
    const slot = {
      ...about,
      sessionId: session.id,
      slot: id,
      cwd: session.cwd,
      time: Date.now(),
      files: displacedBy(root, writes),
    }
    const report = (phase: Progress['phase'], done: number): void => {
      watcher.signal.throwIfAborted()
      watcher.onProgress({ phase, done: Math.min(done, writes.length), total: writes.length })
    }
    let journal: Journal = { id, owner: SELF, committed: false }
    this.running.add(id)
    try {
      report('quarantining', 0)
      this.content.sync()
      this.journals.begin(intent)
      if (slot.files.length > 0) await displace(this.quarantine, slot, writes, disk)
      report('restoring', 0)
      const stage = (write: Write, temporary: string): Promise<void> => stageFromStore(write, temporary, disk)
      await swap(writes, { operationId: id, disk, stage, onProgress: (done) => report('restoring', done) })
      watcher.signal.throwIfAborted()
      journal = this.journals.commit(journal)
    } catch (cause) {
      await this.abandon(journal, intent, cause)
      if (cause instanceof RewindError) throw cause
      throw new RewindError(watcher.signal.aborted ? 'CANCELLED' : 'WRITE_FAILED', messageOf(cause), { cause })
    } finally {
      this.running.delete(id)
    }
    // Committed: from here on a failure is made good later, and the conversation must follow the files.
    for (const step of [() => this.journals.sync(), () => this.complete(journal, intent)]) {
      try {
        step()
      } catch (error) {
        this.onError(error)
      }
    }
    return slot.files.length
  }

  /** The conversation has moved, durably. */
  close(operationId: string): void {
    this.ledgers.flush()
    this.journals.close({ id: operationId, owner: SELF, committed: true })
  }

  /**
   * Settles what dead processes and workers left: any session's open journals, and this session's committed ones, whose
   * moves it gives. Only the failure of this session's own is thrown.
   */
  async recover(sessionId: string | undefined): Promise<DueMove[]> {
    const due: DueMove[] = []
    for (const found of this.journals.list()) {
      const orphaned = found.owner === SELF ? !this.running.has(found.id) : !isAlive(found.owner)
      const intent = orphaned ? this.journals.read(found) : undefined
      const own = intent?.session.id === sessionId
      if (!intent || (found.committed && intent.move && !own)) continue
      try {
        await this.locked(intent.root, async () => {
          const journal = this.journals.adopt(found)
          if (!journal) return
          if (!journal.committed) return this.abandon(journal, intent, undefined)
          if (intent.move) due.push(intent.move)
          this.complete(journal, intent)
        })
      } catch (error) {
        if (own && !found.committed) throw error
        this.onError(error)
      }
    }
    return due
  }

  /** The stored bytes that the journals of all processes need. */
  hashes(): string[] {
    return this.journals.list().flatMap((journal) => hashesOf(this.journals.read(journal)?.writes ?? []))
  }

  private complete(journal: Journal, { id, session, writes, flips, move }: Intent): void {
    if (move && this.ledgers.history(session).epochOf(id) < 0) {
      this.ledgers.add(session, { type: 'operation', id, time: Date.now(), writes, flips })
    }
    const slot = this.quarantine.slot({ sessionId: session.id, slot: id })
    if (slot) restrict(this.quarantine, slot)
    if (!move) this.journals.close(journal)
  }

  private async abandon(journal: Journal, intent: Intent, cause: unknown): Promise<void> {
    try {
      await rollBack(intent, new Disk(this.content), this.quarantine)
      this.journals.close(journal)
    } catch (error) {
      const causes = [cause, error].flatMap((each) => (each ? messageOf(each) : []))
      throw new RewindError('UNFINISHED', causes.join('; '), { cause: error })
    }
  }
}
