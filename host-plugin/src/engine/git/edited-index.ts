import { type Entries, IndexFile } from './index-file.ts'

/** An index with some entries changed. Decoding a whole index is slow, so it reads only those that are asked for. */
export class EditedIndex {
  readonly base: IndexFile | Entries
  /** `null` removes the entry. */
  readonly edits = new Map<string, string | null>()

  constructor(base: IndexFile | Entries) {
    this.base = base
  }

  /** All entries, or at least those of these `paths`. */
  entries(paths?: Iterable<string>): Entries {
    const entries = this.base instanceof IndexFile ? this.base.entries(paths) : new Map(this.base)
    for (const [path, value] of this.edits) {
      if (value === null) entries.delete(path)
      else entries.set(path, value)
    }
    return entries
  }
}
