import { basename } from 'node:path'
import { commands, l10n, type TextDocument, type Uri, window, workspace } from 'vscode'
import { Problem } from '../errors.ts'
import { pathKey, resolveLinks } from '../paths.ts'
import { nameSome } from '../protocol.ts'
import { ask, notify } from '../ui/notify.ts'
import { allTabs, tabUri } from '../ui/tabs.ts'

// The editor's check for a newer file is no safety net: where the size is the same, a save overwrites silently.
// So no editor may be dirty on a path that the host writes.

interface Unsaved {
  uri: Uri
  /** The `pathKey` of its resolved path. */
  key: string
  /** Missing for a notebook or a custom editor. */
  document?: TextDocument
}

export async function unsavedEditors(): Promise<Unsaved[]> {
  const documents = workspace.textDocuments.filter(({ isDirty }) => isDirty)
  const inTabs = allTabs().flatMap((tab) => (tab.isDirty && tabUri(tab)) || [])
  const editors = new Map<string, Omit<Unsaved, 'key'>>([
    ...inTabs.map((uri) => [uri.toString(), { uri }] as const),
    ...documents.map((document) => [document.uri.toString(), { uri: document.uri, document }] as const),
  ])
  const onDisk = [...editors.values()].filter(({ uri }) => uri.scheme === 'file')
  return Promise.all(onDisk.map(async (each) => ({ ...each, key: pathKey(await resolveLinks(each.uri.fsPath)) })))
}

async function unsavedAmong(paths: string[]): Promise<Unsaved[]> {
  const keys = new Set(paths.map(pathKey))
  return (await unsavedEditors()).filter(({ key }) => keys.has(key))
}

function names(editors: Unsaved[]): string {
  return nameSome(editors.map(({ uri }) => basename(uri.fsPath)))
}

/** Asks what to do with unsaved text in `paths`. After `saved`, the files are no longer as they were previewed. */
export async function settleUnsaved(paths: string[]): Promise<'clean' | 'saved' | 'cancelled'> {
  const editors = await unsavedAmong(paths)
  if (editors.length === 0) return 'clean'
  const save = l10n.t('Save First')
  const aside = l10n.t('Set Aside and Continue')
  const allText = editors.every(({ document }) => document)
  const choice = await ask(
    l10n.t('There are unsaved edits in {0}.', names(editors)),
    [
      l10n.t('Save First treats them like any other edit of yours.'),
      ...(allText ? [l10n.t('Set Aside moves the text to a new untitled editor.')] : []),
    ].join('\n'),
    ...(allText ? [save, aside] : [save]),
  )
  if (!choice) return 'cancelled'
  for (const editor of editors) {
    if (choice === aside) await setAside(editor)
    else if (!(await workspace.save(editor.uri))) throw stillUnsaved(editor)
  }
  return choice === aside ? 'clean' : 'saved'
}

/** For text that was typed while the host was writing `paths`. */
export async function rescueUnsaved(paths: string[]): Promise<void> {
  const editors = (await unsavedAmong(paths)).filter(({ document }) => document)
  for (const editor of editors) await setAside(editor)
  if (editors.length > 0) {
    notify('warning', l10n.t('You typed in {0} meanwhile. That text is now in an untitled editor.', names(editors)))
  }
}

async function setAside(editor: Unsaved): Promise<void> {
  const { document } = editor
  if (!document) return
  const { version, languageId } = document
  const copy = await workspace.openTextDocument({ content: document.getText(), language: languageId })
  await window.showTextDocument(copy, { preview: false })
  await window.showTextDocument(document, { preview: false })
  // The command reverts whichever editor is active, and with it any keystroke that the copy lacks.
  if (window.activeTextEditor?.document !== document || document.version !== version) throw stillUnsaved(editor)
  await commands.executeCommand('workbench.action.files.revert')
}

function stillUnsaved(editor: Unsaved): Problem {
  return new Problem(l10n.t('{0} still has unsaved edits. Save or revert it, then try again.', names([editor])))
}
