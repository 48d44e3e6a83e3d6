import { lstat, readFile } from 'node:fs/promises'
import { basename, format, parse } from 'node:path'
import { commands, l10n, Range, type TextDocument, Uri, WorkspaceEdit, window, workspace } from 'vscode'
import { Problem } from '../errors.ts'
import type { Hosts } from '../host/hosts.ts'
import { pathKey, resolveLinks, unlessMissing } from '../paths.ts'
import { nameSome } from '../protocol.ts'
import { ask, notify } from '../ui/notify.ts'
import { allTabs, closeTabs, tabUri } from '../ui/tabs.ts'
import { type UnsavedEditor, type UnsavedFiles, unsavedEditors } from './unsaved.ts'

// The editor's check for a newer file is no safety net: where the size is the same, a save overwrites silently.
// So no editor may be dirty on a path that the host writes.

async function unsavedAmong(paths: string[]): Promise<UnsavedEditor[]> {
  const keys = new Set(paths.map(pathKey))
  return (await unsavedEditors()).filter(({ path }) => keys.has(pathKey(path)))
}

function names(editors: { uri: Uri }[]): string {
  return nameSome(editors.map(({ uri }) => basename(uri.fsPath)))
}

/** Asks what to do with unsaved text in `paths`. After `saved`, the files are no longer as they were previewed. */
export async function beforeOverwrite(
  { hosts, unsaved }: { hosts: Hosts; unsaved: UnsavedFiles },
  paths: string[],
): Promise<'clean' | 'saved' | 'cancelled'> {
  const editors = await unsavedAmong(paths)
  if (editors.length === 0) return 'clean'
  const save = l10n.t('Save First')
  const aside = l10n.t('Set Aside and Continue')
  const documents = editors.flatMap(({ document }) => document ?? [])
  const allText = documents.length === editors.length
  const choice = await ask(
    l10n.t('There are unsaved edits in {0}.', names(editors)),
    [
      l10n.t('Save First treats them like any other edit of yours.'),
      ...(allText ? [l10n.t('Set Aside moves the text to an editor of its own, named after the file.')] : []),
    ].join('\n'),
    ...(allText ? [save, aside] : [save]),
  )
  if (!choice) return 'cancelled'
  if (choice === aside) await setAside(documents)
  else {
    for (const { uri, document } of editors) {
      if (document) await mergeWithDisk(hosts, document, unsaved.baseOf(document))
      if (!(await workspace.save(uri))) throw stillUnsaved(uri)
    }
  }
  await unsaved.update()
  return choice === aside ? 'clean' : 'saved'
}

/** Keeps what was typed while the host wrote `paths`, and closes the tabs whose save would bring a removed file back. */
export async function afterOverwrite(paths: string[]): Promise<void> {
  await setAside((await unsavedAmong(paths)).flatMap(({ document }) => document ?? []))
  const keys = new Set(paths.map(pathKey))
  const removed = new Set<string>()
  for (const uri of allTabs().map(tabUri)) {
    if (uri?.scheme !== 'file' || !keys.has(pathKey(await resolveLinks(uri.fsPath)))) continue
    if (!(await unlessMissing(lstat(uri.fsPath)))) removed.add(uri.toString())
  }
  await closeTabs((tab) => !tab.isDirty && removed.has(String(tabUri(tab))))
}

/** Takes into `document` what was written to its file after the user began to type on `base`. */
async function mergeWithDisk(hosts: Hosts, document: TextDocument, base: string | undefined): Promise<void> {
  const bytes = await unlessMissing(readFile(document.uri.fsPath))
  if (base === undefined || !bytes || new TextDecoder().decode(bytes) === base) return
  const host = hosts.primary()
  const mine = document.getText()
  // Only a revert decodes the file as the editor does, and makes the editor accept the file's new time.
  await revert(document, document.version)
  let result = { text: mine, clean: false }
  try {
    result = await host.request('merge', { base, mine, theirs: document.getText() })
  } finally {
    await replaceText(document, result.text)
  }
  if (result.clean) return
  await commands.executeCommand('workbench.files.action.compareWithSaved', document.uri)
  throw new Problem(
    l10n.t(
      '{0} changed on the disk in lines that you have edited. Your lines are on the right. Check them, save, and try again.',
      names([document]),
    ),
  )
}

async function setAside(documents: TextDocument[]): Promise<void> {
  const copies: TextDocument[] = []
  for (const document of documents) {
    const { version } = document
    const text = document.getText()
    const copy = await workspace.openTextDocument(await setAsideUri(document.uri))
    await replaceText(copy, text)
    await window.showTextDocument(copy, { preview: false })
    await revert(document, version)
    copies.push(copy)
  }
  if (copies.length > 0) notify('info', l10n.t('Your unsaved text is in the tab {0}.', names(copies)))
}

/** An untitled editor, which a save puts beside the file. The editor refuses one whose name is taken. */
async function setAsideUri({ fsPath }: Uri): Promise<Uri> {
  const { dir, name, ext } = parse(fsPath)
  for (let count = 1; ; count++) {
    const path = format({ dir, ext, name: l10n.t('{0} (set aside)', name) + (count > 1 ? ` ${count}` : '') })
    const uri = Uri.file(path).with({ scheme: 'untitled' })
    const open = workspace.textDocuments.some((each) => each.uri.toString() === uri.toString())
    if (!open && !(await unlessMissing(lstat(path)))) return uri
  }
}

async function replaceText(document: TextDocument, text: string): Promise<void> {
  const edit = new WorkspaceEdit()
  edit.replace(document.uri, new Range(0, 0, document.lineCount, 0), text)
  if (!(await workspace.applyEdit(edit))) throw stillUnsaved(document.uri)
}

/** The editor's command reverts whichever editor is active, and with it any keystroke that came after `version`. */
async function revert(document: TextDocument, version: number): Promise<void> {
  await window.showTextDocument(document, { preview: false })
  if (window.activeTextEditor?.document !== document || document.version !== version) throw stillUnsaved(document.uri)
  await commands.executeCommand('workbench.action.files.revert')
}

function stillUnsaved(uri: Uri): Problem {
  return new Problem(l10n.t('{0} still has unsaved edits. Save or revert it, then try again.', names([{ uri }])))
}
