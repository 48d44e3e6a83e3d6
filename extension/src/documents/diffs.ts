import { commands, l10n, Range } from 'vscode'
import { dotted, messageOf } from '../protocol.ts'
import { log } from '../ui/log.ts'
import { notify } from '../ui/notify.ts'
import { shortPath } from '../ui/text.ts'
import { type Comparison, present } from './comparison.ts'
import { toDocumentUri } from './uri.ts'

/** The multi-file diff reads every file before it shows the first. */
const MOST_FILES = 50

/** Opens an editor that was prepared, and resolves to the start of its tab's label. */
export type Opener = (selection?: Range) => Promise<string>

/** Reads both sides and opens nothing yet, so that a caller can drop a diff that is no longer wanted. */
export async function prepareDiff(comparison: Comparison, caption: string): Promise<Opener> {
  const { left, right, note, image } = await present(comparison, { images: true })
  const title = `${shortPath(comparison.label)} (${dotted(caption, note)})`
  const nothing = toDocumentUri(comparison.path, { kind: 'text', text: '' })
  return async (selection) => {
    const options = { preview: true, preserveFocus: true, selection }
    if (image && !(left && right)) await commands.executeCommand('vscode.open', left ?? right, options, title)
    else await commands.executeCommand('vscode.diff', left ?? nothing, right ?? nothing, title, options)
    return title
  }
}

export async function openDiff(comparison: Comparison, caption: string, line?: number): Promise<string> {
  const selection = line === undefined ? undefined : new Range(line - 1, 0, line - 1, 0)
  return (await prepareDiff(comparison, caption))(selection)
}

/** Several files in one editor. Resolves to the start of its tab's label, if it opened one. */
export async function openChanges(comparisons: Comparison[], caption: string): Promise<string | undefined> {
  const [first] = comparisons
  if (!first) {
    notify('info', l10n.t('No file differs.'))
    return undefined
  }
  if (comparisons.length === 1) return openDiff(first, caption)
  const entries = await Promise.all(
    comparisons.slice(0, MOST_FILES).map(async (comparison) => {
      const { left, right } = await present(comparison, { images: false })
      return [right ?? left, left, right]
    }),
  )
  const title = dotted(
    caption,
    comparisons.length > MOST_FILES && l10n.t('first {0} of {1}', MOST_FILES, comparisons.length),
  )
  try {
    await commands.executeCommand('vscode.changes', title, entries)
    return title
  } catch (error) {
    log.warn(`This editor has no multi-file diff: ${messageOf(error)}`)
    return openDiff(first, caption)
  }
}
