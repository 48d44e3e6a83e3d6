import { isUtf8 } from 'node:buffer'
import { createHash } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { Disposable, type Uri, workspace } from 'vscode'
import { resolveLinks } from '../paths.ts'
import { messageOf } from '../protocol.ts'
import { atMost } from '../timing.ts'
import { log } from '../ui/log.ts'
import type { Hosts } from './hosts.ts'

/** The longest that a slow DSH may delay a save. */
const WILL_SAVE_MS = 150

/** Tells every DSH process about the user's saves, so that a save during a shell command is not taken for the agent's. */
export function reportSaves(hosts: Hosts): Disposable {
  const matters = (uri: Uri) => uri.scheme === 'file' && hosts.connected.length > 0
  const failed = (error: unknown) => log.warn(`Could not report a save: ${messageOf(error)}`)

  async function announce(uri: Uri): Promise<void> {
    const path = await resolveLinks(uri.fsPath)
    await Promise.all(hosts.connected.map((host) => host.request('willSave', { path }).catch(failed)))
  }

  async function confirm(uri: Uri, text?: string): Promise<void> {
    const [path, bytes] = await Promise.all([resolveLinks(uri.fsPath), readFile(uri.fsPath)])
    // The agent may have written the file again since the save, and those bytes must not pass for the user's.
    const overwritten = text !== undefined && isUtf8(bytes) && new TextDecoder().decode(bytes) !== text
    const hash = createHash('sha256')
      .update(overwritten ? text : bytes)
      .digest('hex')
    await Promise.all(hosts.connected.map((host) => host.request('didSave', { path, hash })))
  }

  function willSave(uri: Uri, event: { waitUntil(work: Thenable<unknown>): void }): void {
    if (matters(uri)) event.waitUntil(atMost(WILL_SAVE_MS, announce(uri)))
  }

  return Disposable.from(
    workspace.onWillSaveTextDocument((event) => willSave(event.document.uri, event)),
    workspace.onWillSaveNotebookDocument((event) => willSave(event.notebook.uri, event)),
    workspace.onDidSaveTextDocument((saved) => matters(saved.uri) && confirm(saved.uri, saved.getText()).catch(failed)),
    workspace.onDidSaveNotebookDocument(({ uri }) => matters(uri) && confirm(uri).catch(failed)),
  )
}
