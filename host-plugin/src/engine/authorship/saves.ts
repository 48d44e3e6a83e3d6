import { isAbsolute } from 'node:path'
import { realPath } from '../../platform/real-path.ts'
import { because, RewindError } from '../../protocol/index.ts'
import { look } from '../blobs/read-file.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import type { Write } from '../ledger/records.ts'
import type { KnownWrites } from './known-writes.ts'
import type { Explained } from './workspace.ts'

/** An editor that announced a save and never reported it has given up. The end of a turn may wait this long. */
const SAVE_TIMEOUT_MS = 5000

function savedPath(file: string): string {
  if (!isAbsolute(file) || file.includes('\0')) throw new RewindError('BAD_REQUEST', because('not-absolute', file))
  return realPath(file)
}

/** The saves that an editor reports, which are the user's whatever an agent is running. */
export class Saves {
  private readonly announced = new Map<string, (explained?: Explained) => void>()
  private readonly knownWrites: KnownWrites
  private readonly ledgers: Ledgers
  private readonly onError: (error: unknown) => void

  constructor(knownWrites: KnownWrites, ledgers: Ledgers, onError: (error: unknown) => void) {
    this.knownWrites = knownWrites
    this.ledgers = ledgers
    this.onError = onError
  }

  will(file: string): void {
    const path = savedPath(file)
    this.announced.get(path)?.()
    const lookAgain = this.knownWrites.expect([path])
    const done = (explained?: Explained): void => {
      clearTimeout(timer)
      this.announced.delete(path)
      try {
        lookAgain(explained)
      } catch (error) {
        this.onError(error)
      }
    }
    const timer = setTimeout(done, SAVE_TIMEOUT_MS)
    this.announced.set(path, done)
  }

  did(file: string, hash: string): void {
    const path = savedPath(file)
    const isSave = ({ path: changed, after }: Write): boolean =>
      changed === path && after.kind === 'file' && after.hash === hash
    const done = this.announced.get(path)
    if (done) done(isSave)
    else if (this.knownWrites.watching(path).length > 0) this.knownWrites.expect([path])()
    this.doubtRecorded(path, isSave)
  }

  /**
   * A save that was announced too late, or not at all, is in a window's record by now. The agent may have changed the
   * file before it, and the two cannot be told apart.
   */
  private doubtRecorded(path: string, isSave: (write: Write) => boolean): void {
    const stat = look(path)
    if (typeof stat !== 'object') return
    for (const session of this.ledgers.sessions()) {
      const since = this.ledgers.history(session).changesSince(Math.floor(stat.ctimeMs))
      const changeIds = since.filter(isSave).map(({ id }) => id)
      if (changeIds.length > 0) this.ledgers.add(session, { type: 'save', time: Date.now(), changeIds })
    }
  }
}
