import type { Source } from './known-files.ts'
import type { EntryStat, Folder } from './tree.ts'

/** The numbers that are noted for each name. */
const ROW = 6

/** What a `Sweep` saw in one folder on a local disk, with no object for each name. */
export class SweptFolder {
  readonly path: string
  readonly prefix: string
  readonly device: number
  readonly isBulk: boolean
  readonly isLocal = true
  names: string[] | undefined
  /** Whether each name was looked at. If not, the folder is left to the walk. */
  isSwept = false
  /** For each name: a file's source, a subfolder, or nothing if the name is left to the walk. */
  readonly contents: (Source | SweptFolder | undefined)[] = []
  readonly #rows: number[] = []

  constructor({ path, prefix }: Pick<Folder, 'path' | 'prefix'>, device: number, isBulk: boolean) {
    this.path = path
    this.prefix = prefix
    this.device = device
    this.isBulk = isBulk
  }

  /** Notes the next name. */
  add(stat?: EntryStat, content?: Source | SweptFolder): void {
    this.contents.push(content)
    if (stat) this.#rows.push(stat.ctimeMs, stat.mtimeMs, stat.size, stat.ino, stat.mode, stat.birthtimeMs)
    else this.#rows.push(0, 0, 0, 0, 0, 0)
  }

  sizeAt(index: number): number {
    return this.#rows[index * ROW + 2] as number
  }

  statAt(index: number): EntryStat {
    const field = (at: number): number => this.#rows[index * ROW + at] as number
    return {
      ctimeMs: field(0),
      mtimeMs: field(1),
      size: field(2),
      ino: field(3),
      mode: field(4),
      birthtimeMs: field(5),
    }
  }
}
