import assert from 'node:assert/strict'
import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import {
  commands,
  Position,
  type Tab,
  TabInputTextDiff,
  type TextDocument,
  type Uri,
  WorkspaceEdit,
  window,
  workspace,
} from 'vscode'
import { type Dsh, type Session, type Tree, until, useDsh, writeTree } from '../rig/index.ts'

export const run = (name: string, ...args: unknown[]) => commands.executeCommand(`dshRewind.${name}`, ...args)
export const tabs = (): Tab[] => window.tabGroups.all.flatMap((group) => group.tabs)

/** Call it in a `describe`: a DSH that the extension finds, with sessions inside the workspace. */
export function useEditor() {
  const rig = useDsh({ home: process.env.DSH_HOME })
  afterEach(async () => {
    await run('cancel')
    await workspace.saveAll()
    await commands.executeCommand('workbench.action.closeAllEditors')
  })
  return {
    rig,
    async session(tree: Tree = {}, dsh: Dsh = rig.dsh): Promise<Session> {
      const folder = mkdtempSync(join(workspace.workspaceFolders?.[0]?.uri.fsPath ?? '', 'p'))
      writeTree(folder, tree)
      return dsh.createSession(folder)
    },
  }
}

/** What the row of the newest message gives to its commands. */
export async function newestMessage(session: Session) {
  const [message] = (await (await session.dsh.connect()).call('view', { sessionId: session.id })).messages
  return { sessionId: session.id, messageId: message?.id, message }
}

/** Opens the preview of the newest message, as the button on its row does. */
export async function previewLast(session: Session): Promise<void> {
  await run('recall', await newestMessage(session))
}

export function activeDraft(): Promise<TextDocument> {
  return until(
    'the draft',
    () => window.activeTextEditor?.document.languageId === 'dsh-draft' && window.activeTextEditor.document,
  )
}

/** Types at the start of a document, and does not save. */
export async function type(uri: Uri, text: string): Promise<void> {
  const edit = new WorkspaceEdit()
  edit.insert(uri, new Position(0, 0), text)
  assert.ok(await workspace.applyEdit(edit))
}

/** The title and both texts of the diff whose title starts with `name`. */
export async function shownDiff(name: string): Promise<{ title: string; left: string; right: string }> {
  const { label, input } = await until(`the diff of ${name}`, () => tabs().find(({ label }) => label.startsWith(name)))
  assert.ok(input instanceof TabInputTextDiff, `${label} is not a text diff`)
  const [left, right] = [
    await workspace.openTextDocument(input.original),
    await workspace.openTextDocument(input.modified),
  ]
  return { title: label, left: left.getText(), right: right.getText() }
}
