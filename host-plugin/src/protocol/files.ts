import * as z from 'zod/mini'

export const Hash = z.string().check(z.regex(/^[0-9a-f]{64}$/))

/** Why the bytes of a path are not held. */
export const Unheld = z.enum(['too-large', 'over-budget', 'unreadable', 'special', 'not-seen', 'credential'])
export type Unheld = z.infer<typeof Unheld>

/** What is at a path. `hash` is the SHA-256 of the bytes, and `mode` holds the permission bits alone. */
export const FileState = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('absent') }),
  z.object({ kind: z.literal('file'), hash: Hash, size: z.number(), mode: z.number() }),
  z.object({ kind: z.literal('link'), target: z.string() }),
  z.object({ kind: z.literal('folder'), mode: z.number() }),
  /** Watched by metadata alone: `stamp` differs when the path has changed. */
  z.object({ kind: z.literal('unheld'), why: Unheld, stamp: z.string() }),
])
export type FileState = z.infer<typeof FileState>

export const ABSENT: FileState = { kind: 'absent' }

export function sameState(a: FileState, b: FileState): boolean {
  switch (a.kind) {
    case 'absent':
      return b.kind === 'absent'
    case 'file':
      return b.kind === 'file' && a.hash === b.hash && a.mode === b.mode
    case 'link':
      return b.kind === 'link' && a.target === b.target
    case 'folder':
      return b.kind === 'folder' && a.mode === b.mode
    case 'unheld':
      return b.kind === 'unheld' && a.stamp === b.stamp
  }
}

/** Why a change may not be the agent's. */
export const Doubt = z.enum(['background', 'overlap', 'early', 'late', 'fork', 'save'])
export type Doubt = z.infer<typeof Doubt>

/** One path going from one state to another. Read a side's bytes with the method `content`. */
export const FileDiff = z.object({
  /** Absolute, with symlinks resolved. A byte that is not UTF-8 stands as the lone surrogate U+DC00 + byte. */
  path: z.string(),
  /** For display: relative to the session's folder, with forward slashes, where the path lies inside it. */
  label: z.string(),
  before: FileState,
  after: FileState,
  /** Missing where a side is binary, not held or too large to compare. */
  lines: z.optional(z.object({ added: z.number(), removed: z.number() })),
  doubt: z.optional(Doubt),
  /** Git ignores it, which marks build output. */
  ignored: z.optional(z.boolean()),
})
export type FileDiff = z.infer<typeof FileDiff>

/** A changed file by its name alone. */
export const ChangedFile = z.pick(FileDiff, { path: true, label: true, ignored: true })
export type ChangedFile = z.infer<typeof ChangedFile>

export const LISTED_FILES = 200

/** What a list shows of the net changes of a message or a step. The method `changes` gives them all. */
export const ListedFiles = z.object({
  fileCount: z.number(),
  /** `LISTED_FILES` at most. Large folders, and what git ignores, are the first to be left out. */
  files: z.array(ChangedFile),
})
export type ListedFiles = z.infer<typeof ListedFiles>

/** For a flat list, which has no closed row to put build output in. */
export function sourceFirst<File extends Pick<FileDiff, 'ignored'>>(files: readonly File[]): File[] {
  return [...files.filter(({ ignored }) => !ignored), ...files.filter(({ ignored }) => ignored)]
}

/** One run of changed lines. `line` is where it starts in the later text, from 1; for a removal, the line after it. */
export const Hunk = z.object({ line: z.number(), added: z.number(), removed: z.number() })
export type Hunk = z.infer<typeof Hunk>

/** Git's letter for a difference: added, deleted or modified. */
export function statusLetter({ before, after }: Pick<FileDiff, 'before' | 'after'>): 'A' | 'D' | 'M' {
  return before.kind === 'absent' ? 'A' : after.kind === 'absent' ? 'D' : 'M'
}
