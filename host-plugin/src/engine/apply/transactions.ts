import { createHash } from 'node:crypto'
import { codeOf } from '../../platform/errno.ts'
import type { Layout } from '../../platform/layout.ts'
import { acquireLock } from '../../platform/lock.ts'
import { isAlive, SELF } from '../../platform/processes.ts'
import { messageOf, type Progress, RewindError } from '../../protocol/index.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { hashesOf, repositoryHashesOf } from '../ledger/records.ts'
import type { Disk } from './disk.ts'
import { type DueMove, type Intent, type Journal, Journals } from './journal.ts'
import { canSyncLater, syncWritten } from './late-sync.ts'
import { type About, Writer, type WriterParts } from './writer.ts'

const LOCK_WAIT_MS = 15_000
/** What is left after a move waits for `close`, since the user does, and then this long for the answer to go out. */
const ANSWER_MS = 20
/** If `close` does not come, the writes are synced all the same. */
const LONGEST_DELAY_MS = 5000

export interface CallControl {
  readonly signal: AbortSignal
  onProgress(progress: Progress): void
}

interface Parts extends WriterParts {
  readonly layout: Layout
  readonly ledgers: Ledgers
}

export function lockOf(root: string): string {
  return `workspace-${createHash('sha256').update(root).digest('hex').slice(0, 16)}`
}

/** Makes an operation all or nothing, across errors and crashes: the lock, the journal and recovery. */
export class Transactions {
  /** The operations that this thread is running, which recovery leaves alone. */
  private readonly running = new Set<string>()
  /** The syncs of committed operations that are still to run in the background. Each says whether it succeeded. */
  private readonly syncing = new Map<string, { readonly done: Promise<boolean>; start(): void }>()
  /** The operations that this thread has put in the ledger, and whose journals wait for `close`. */
  private readonly recorded = new Set<string>()
  private readonly journals: Journals
  private readonly writer: Writer
  private readonly parts: Parts

  constructor(parts: Parts) {
    this.journals = new Journals(parts.layout.journals)
    this.writer = new Writer(parts)
    this.parts = parts
  }

  /** Runs `task` as the only one, in any process, that changes this workspace. */
  async locked<T>(root: string, task: () => Promise<T>): Promise<T> {
    let release: (() => void) | undefined
    try {
      // A power cut would otherwise redo the earlier operation over this one.
      await this.drain()
      release = await acquireLock(this.parts.layout.locks, lockOf(root), LOCK_WAIT_MS)
      if (!release) throw new RewindError('WORKSPACE_LOCKED', root)
      return await task()
    } catch (cause) {
      if (cause instanceof RewindError || typeof codeOf(cause) !== 'string') throw cause
      throw new RewindError('WRITE_FAILED', messageOf(cause), { cause })
    } finally {
      if (release) this.afterCommit(release)
    }
  }

  /** Resolves once all that was committed is durable. */
  async drain(): Promise<void> {
    const syncs = [...this.syncing.values()]
    for (const { start } of syncs) start()
    await Promise.all(syncs.map(({ done }) => done))
  }

  /** What fails once the files are committed is made good later or harmless, and must not pass for a refusal. */
  afterCommit(step: () => void): void {
    try {
      step()
    } catch (error) {
      this.parts.onError(error)
    }
  }

  /**
   * Makes the writes and commits, under the workspace's lock. Gives the number of files quarantined.
   * A journal with a move stays until `close`; after an error nothing has changed.
   */
  async run(planned: Intent, disk: Disk, about: About, control: CallControl): Promise<number> {
    const syncsLater = canSyncLater(planned, disk)
    const intent = { ...planned, syncsLater }
    const { id, writes } = intent
    const report = (phase: Progress['phase'], done: number): void => {
      control.signal.throwIfAborted()
      control.onProgress({ phase, done: Math.min(done, writes.length), total: writes.length })
    }
    let journal: Journal = { id, owner: SELF, committed: false }
    const end = this.writer.announce(intent)
    let quarantined: number
    this.running.add(id)
    try {
      report('quarantining', 0)
      this.parts.content.sync()
      this.journals.begin(intent)
      quarantined = await this.writer.write(intent, disk, about, (done) => report('restoring', done))
      control.signal.throwIfAborted()
      journal = this.journals.commit(journal)
    } catch (cause) {
      await this.abandon(journal, intent, cause)
      if (cause instanceof RewindError) throw cause
      throw new RewindError(control.signal.aborted ? 'CANCELLED' : 'WRITE_FAILED', messageOf(cause), { cause })
    } finally {
      this.running.delete(id)
      end()
      // Only a move that is committed gets a `close`.
      if (!intent.move || !journal.committed) this.afterAnswer(id)
    }
    this.afterCommit(() => this.journals.sync())
    if (syncsLater) this.syncSoon(intent)
    this.afterCommit(() => this.complete(journal, intent))
    return quarantined
  }

  /** The conversation has moved, durably. */
  close(operationId: string): void {
    const journal = { id: operationId, owner: SELF, committed: true }
    // The worker that committed it may have failed, or died, before the ledger had it.
    const intent = this.recorded.delete(operationId) ? undefined : this.journals.read(journal)
    if (intent && this.parts.ledgers.history(intent.session).event(operationId) === undefined)
      this.complete(journal, intent)
    this.parts.ledgers.flush()
    const sync = this.syncing.get(operationId)
    if (!sync) this.journals.close(journal)
    else void sync.done.then((isDone) => isDone && this.afterCommit(() => this.journals.close(journal)))
    this.afterAnswer(operationId)
  }

  /**
   * Settles what dead processes and workers left: any session's open journals, and this session's committed ones, whose
   * moves it gives. Only the failure of this session's own is thrown.
   */
  async recover(sessionId: string | undefined): Promise<DueMove[]> {
    const due: DueMove[] = []
    for (const found of this.journals.list()) {
      if (found.owner === SELF ? this.running.has(found.id) || this.syncing.has(found.id) : isAlive(found.owner))
        continue
      const intent = this.journals.read(found)
      if (!intent && this.journals.adopt(found)) {
        this.journals.close({ ...found, owner: SELF })
        this.parts.onError(new Error(`the journal of ${found.id} is damaged; what it displaced is in the quarantine`))
      }
      const own = intent?.session.id === sessionId
      if (!intent || (found.committed && intent.move && !own && !intent.syncsLater)) continue
      try {
        await this.locked(intent.root, async () => {
          if (found.committed && intent.syncsLater) await this.redo(found)
          const journal = found.committed && intent.move && !own ? undefined : this.journals.adopt(found)
          if (!journal) return
          if (!journal.committed) return this.takeBack(journal, intent)
          if (intent.move) due.push(intent.move)
          this.complete(journal, intent)
        })
      } catch (error) {
        if (own && !found.committed) throw error
        this.parts.onError(error)
      } finally {
        this.afterAnswer(found.id)
      }
    }
    return due
  }

  /** The stored bytes that the journals of all processes need. */
  hashes(): string[] {
    const intents = this.journals.list().flatMap((journal) => this.journals.read(journal) ?? [])
    return intents.flatMap((intent) => [...hashesOf(intent.writes), ...repositoryHashesOf(intent)])
  }

  /** Starts what is left of an operation: the look at what it wrote, and its sync. */
  private afterAnswer(operationId: string): void {
    setTimeout(() => {
      this.parts.knownWrites.flush()
      this.syncing.get(operationId)?.start()
    }, ANSWER_MS)
  }

  private syncSoon(intent: Intent): void {
    const { promise: started, resolve: start } = Promise.withResolvers<void>()
    setTimeout(start, LONGEST_DELAY_MS).unref()
    const done = started
      .then(() => this.afterCommit(() => this.writer.tidy(intent)))
      .then(() => syncWritten(intent, this.parts.quarantine))
      .then(
        () => this.syncing.delete(intent.id),
        (error) => {
          // The journal stays, and the next process to recover it syncs again.
          this.parts.onError(error)
          return false
        },
      )
    this.syncing.set(intent.id, { done, start })
  }

  /** The files cannot wait until the session is opened, so any process does this, once. */
  private async redo(journal: Journal): Promise<void> {
    const intent = this.journals.read(journal)
    if (!intent?.syncsLater) return
    await this.writer.redo(intent)
    this.journals.write(journal, { ...intent, syncsLater: false })
  }

  private complete(journal: Journal, intent: Intent): void {
    const { ledgers } = this.parts
    const { id, session, writes, moves, renames, repositories, flips, owed, move } = intent
    const recorded = { writes: moves?.writes ?? writes, renames, repositories, flips, owed }
    if (move && !ledgers.history(session).event(id))
      ledgers.add(session, { type: 'operation', id, time: Date.now(), ...recorded })
    if (!this.syncing.has(id)) this.afterCommit(() => this.writer.tidy(intent))
    if (move) this.recorded.add(id)
    else this.journals.close(journal)
  }

  private async takeBack(journal: Journal, intent: Intent): Promise<void> {
    const end = this.writer.announce(intent, 'back')
    await this.abandon(journal, intent, undefined).finally(end)
  }

  private async abandon(journal: Journal, intent: Intent, cause: unknown): Promise<void> {
    try {
      await this.writer.rollBack(intent)
      this.journals.close(journal)
    } catch (error) {
      const causes = [cause, error].flatMap((each) => (each ? messageOf(each) : []))
      throw new RewindError('UNFINISHED', causes.join('; '), { cause: error })
    }
  }
}
