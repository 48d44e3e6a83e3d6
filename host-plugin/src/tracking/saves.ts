import { isAbsolute } from 'node:path'
import { RewindError } from '../protocol/index.ts'
import { realPath } from './real-path.ts'
import type { Shields } from './shields.ts'
import type { Explained } from './workspace.ts'

/** An editor that announced a save and never reported it has given up. The end of a turn may wait this long. */
const SAVE_TIMEOUT_MS = 5000

function savedPath(file: string): string {
  if (!isAbsolute(file) || file.includes('\0')) throw new RewindError('BAD_REQUEST', 'path (not an absolute path)')
  return realPath(file)
}

/** The saves that an editor reports, which are the user's whatever an agent is running. */
export class Saves {
  private readonly announced = new Map<string, (explained?: Explained) => void>()
  private readonly shields: Shields
  private readonly onError: (error: unknown) => void

  constructor(shields: Shields, onError: (error: unknown) => void) {
    this.shields = shields
    this.onError = onError
  }

  will(file: string): void {
    const path = savedPath(file)
    this.announced.get(path)?.()
    const lower = this.shields.raise([path])
    const done = (explained?: Explained): void => {
      clearTimeout(timer)
      this.announced.delete(path)
      try {
        lower(explained)
      } catch (error) {
        this.onError(error)
      }
    }
    const timer = setTimeout(done, SAVE_TIMEOUT_MS)
    this.announced.set(path, done)
  }

  did(file: string, hash: string): void {
    const path = savedPath(file)
    // Saving a new file may make the folders above it, and those follow their files in any plan.
    const saved: Explained = ({ path: changed, after }) =>
      changed === path && after.kind === 'file' && after.hash === hash
    const done = this.announced.get(path)
    if (done) done(saved)
    else for (const workspace of this.shields.watching(path)) workspace.observe(path, saved)
  }
}
