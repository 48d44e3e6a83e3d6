import type { ChangedFile } from './files.ts'
import { nameSome } from './format.ts'
import { type Locale, say } from './locale.ts'

/** A folder that would show more rows than this starts closed. One with more files comes after the small ones. */
const MANY = 20

export interface FileNode<F> {
  /** `ignored` holds all that git ignores. */
  readonly kind: 'file' | 'folder' | 'ignored'
  /** Unique in its tree, and the same from one plan to the next. */
  readonly id: string
  /** The path from its parent row on. A folder's ends in a slash. */
  readonly name: string
  /** Every file at or below this row. */
  readonly files: readonly F[]
  /** Whether its children show before the user asks. */
  readonly open: boolean
  readonly children: readonly FileNode<F>[]
}

/** The folder, with its slash, that follows the first `from` characters of the label; nothing for a file. */
function nextFolder({ label }: ChangedFile, from: number): string {
  return label.slice(from, Math.max(from, label.indexOf('/', from) + 1))
}

function byFolder<F extends ChangedFile>(files: readonly F[], from: number): Map<string, F[]> {
  const groups = new Map<string, F[]>()
  for (const file of files) {
    const folder = nextFolder(file, from)
    const group = groups.get(folder)
    if (group) group.push(file)
    else groups.set(folder, [file])
  }
  return groups
}

function rowsShown<F>(rows: readonly FileNode<F>[]): number {
  return rows.reduce((sum, { open, children }) => sum + 1 + (open ? rowsShown(children) : 0), 0)
}

/** The rows for `files`, whose labels all begin with `prefix`. A folder with one entry shares that entry's row. */
function rowsBelow<F extends ChangedFile>(files: readonly F[], prefix: string, idPrefix: string): FileNode<F>[] {
  const rows = [...byFolder(files, prefix.length)].flatMap(([folder, members]): FileNode<F>[] => {
    if (folder === '' || members.length === 1) {
      return members.map((file) => {
        const name = file.label.slice(prefix.length)
        return { kind: 'file', id: `file:${file.path}`, name, files: [file], open: false, children: [] }
      })
    }
    const children = rowsBelow(members, prefix + folder, idPrefix)
    const [only] = children
    if (only && children.length === 1) return [{ ...only, name: folder + only.name }]
    const open = rowsShown(children) <= MANY
    return [{ kind: 'folder', id: idPrefix + prefix + folder, name: folder, files: members, open, children }]
  })
  const rank = ({ kind, files }: FileNode<F>): number => (kind === 'file' ? 0 : Math.max(files.length, MANY))
  rows.sort((a, b) => rank(a) - rank(b))
  return rows
}

/** Changed files as rows: source first, by folder, and then one closed row for all that git ignores. */
export function fileTree<F extends ChangedFile>(locale: Locale, files: readonly F[]): FileNode<F>[] {
  const ignored = files.filter((file) => file.ignored)
  const source = files.filter((file) => !file.ignored)
  const children = rowsBelow(ignored, '', 'ignored:')
  const names = nameSome(
    children.map(({ name }) => name),
    3,
  )
  const name = say(locale, ['Ignored by git: {0}', 'Git 忽略的文件：{0}'], names)
  const group: FileNode<F> = { kind: 'ignored', id: 'ignored', name, files: ignored, open: false, children }
  return [...rowsBelow(source, '', 'folder:'), ...(ignored.length > 1 ? [group] : children)]
}

/** All the files, or if there are more than `most`, those that their tree shows first. */
export function firstFiles<F extends ChangedFile>(files: F[], most: number): F[] {
  const below = (rows: readonly FileNode<F>[]): F[] =>
    rows.flatMap((row) => (row.kind === 'file' ? row.files : below(row.children)))
  return files.length > most ? below(fileTree('en', files)).slice(0, most) : files
}
