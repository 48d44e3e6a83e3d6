import { l10n, type Uri, workspace } from 'vscode'
import type { MessageRef } from '../host/sessions.ts'
import { type FileDiff, type FileState, sizeText } from '../protocol.ts'
import { IMAGE, toDocumentUri } from './uri.ts'

/** From 10 MB on, a remote editor shows a placeholder in place of a diff. */
export const MAX_DIFF_BYTES = 8 * 1024 * 1024

/** A file too large to read has no `hash`. */
export type Side =
  Exclude<FileState, { kind: 'file' }> | { kind: 'file'; uri: Uri; size: number; mode: number; hash?: string }

export interface Comparison {
  path: string
  label: string
  before: Side
  after: Side
}

/** Two documents for the diff editor. A side is missing where the file is. */
export interface Presentation {
  left?: Uri
  right?: Uri
  /** What the user is looking at, where that is not simply the file's text. */
  note?: string
  image?: boolean
}

/** `of` is the message or step that made the change, which can then be reverted from the diff. */
export function toComparison(sessionId: string, file: FileDiff, of?: Omit<MessageRef, 'sessionId'>): Comparison {
  const { path, label, before, after } = file
  const hashOf = (state: FileState) => (state.kind === 'file' ? state.hash : undefined)
  const change = of && { messageId: of.messageId, step: of.step, path, before: hashOf(before), after: hashOf(after) }
  const side = (state: FileState): Side => {
    if (state.kind !== 'file') return state
    const { hash, size } = state
    return { ...state, uri: toDocumentUri(path, { kind: 'content', sessionId, hash, size, change }) }
  }
  // A file that a plan leaves has one state for both sides.
  const left = side(before)
  return { path, label, before: left, after: before === after ? left : side(after) }
}

/**
 * Chooses what to show so that two different sides never look alike. Left to itself, the diff editor hides a change
 * of mode, of line endings or of bytes that it cannot decode, and leaves binaries out of a list.
 */
export async function present(comparison: Comparison, { images }: { images: boolean }): Promise<Presentation> {
  const { path, before, after } = comparison
  const sides = [before, after]
  const files = sides.filter((side) => side.kind === 'file')
  const summary = (note: string) => summarise(comparison, note)
  const each = (uriOf: (uri: Uri) => Uri) => ({
    left: before.kind === 'file' ? uriOf(before.uri) : undefined,
    right: after.kind === 'file' ? uriOf(after.uri) : undefined,
  })

  if (sides.some(({ kind }) => kind !== 'file' && kind !== 'absent')) return summary(l10n.t('summary'))
  if (files.some((file) => file.size > MAX_DIFF_BYTES)) return summary(l10n.t('too large to compare'))
  if (before.kind === 'file' && after.kind === 'file' && before.hash === after.hash) {
    return before.mode === after.mode
      ? { ...each((uri) => uri), note: before === after ? undefined : l10n.t('identical'), image: IMAGE.test(path) }
      : summary(l10n.t('only the mode differs'))
  }
  if (files.length === 0) return summary(l10n.t('summary'))
  if (files.every((file) => file.size === 0)) return summary(l10n.t('empty file'))
  if (IMAGE.test(path)) return images ? { ...each((uri) => uri), image: true } : summary(l10n.t('image'))

  const texts = await Promise.all(files.map(({ uri }) => textAsShown(uri)))
  if (texts.includes(undefined)) return summary(l10n.t('binary'))
  if (texts.some((text) => text?.includes('\uFFFD'))) {
    const escaped = each((uri) => toDocumentUri(path, { kind: 'escaped', uri: uri.toString() }))
    return { ...escaped, note: l10n.t('not in the editor’s encoding, shown as bytes') }
  }
  if (texts[0] === texts[1]) return summary(l10n.t('only line endings or encoding differ'))
  return each((uri) => uri)
}

/** The lines as the editor decodes them with the user's settings, or undefined for what it takes for a binary. */
export async function textAsShown(uri: Uri): Promise<string | undefined> {
  try {
    return (await workspace.openTextDocument(uri)).getText().replaceAll('\r\n', '\n')
  } catch {
    // The editor's error does not tell a binary from a failed read, which this throws.
    await workspace.fs.readFile(uri)
    return undefined
  }
}

function summarise({ path, before, after }: Comparison, note: string): Presentation {
  // The suffix keeps an image viewer or a language server off the summary.
  const document = (side: Side) =>
    toDocumentUri(`${path} (${note})`, { kind: 'text', text: `${describe(side).join('\n')}\n` })
  return { left: document(before), right: document(after), note }
}

function describe(side: Side): string[] {
  const mode = (bits: number) => l10n.t('Mode: {0}', bits.toString(8))
  switch (side.kind) {
    case 'absent':
      return [l10n.t('Does not exist')]
    case 'folder':
      return [l10n.t('Folder'), mode(side.mode)]
    case 'link':
      return [l10n.t('Symbolic link to {0}', side.target)]
    case 'unheld':
      return [l10n.t('Rewind holds no copy of this version')]
    case 'file':
      return [
        l10n.t('Size: {0} ({1} bytes)', sizeText(side.size), side.size),
        mode(side.mode),
        ...(side.hash ? [`SHA-256: ${side.hash}`] : []),
      ]
  }
}
