import type { FileState } from '../../protocol/files.ts'

/** What a scan found changed at one covered path. */
export interface Difference {
  path: string
  before: FileState
  after: FileState
  /**
   * The ctime in ms; for a removal, that of the nearest folder that is left. A moved folder's counts for all below it.
   * Missing where no ctime tells, or the file system's clock cannot be compared with `Baseline.now()`.
   */
  changedAt?: number
  /** The mtime of the file or link that was there before. */
  beforeMtimeMs?: number
  /** `identityOf` what was there before. A removal and an arrival with one identity are a rename. */
  beforeId?: string
  /** `identityOf` what is there now. */
  afterId?: string
}

/** Something that scans do not look into has appeared, vanished, or been replaced by another of its name. */
export interface UncoveredChange {
  path: string
  /** `version-control` is `.git`, as a folder or a file, and its like. */
  kind: 'excluded' | 'version-control'
  /** As in `Difference`. */
  changedAt?: number
  /** Missing if it appeared. */
  beforeId?: string
  /** Missing if it vanished. */
  afterId?: string
}

export interface ScanListener {
  onDifference(difference: Difference): void
  /** An excluded folder or file appeared or vanished, or its own ctime moved. */
  onExcluded(path: string): void
  onUncovered?(change: UncoveredChange): void
}
