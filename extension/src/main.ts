import type { ExtensionContext } from 'vscode'
import { registerDocuments } from './documents/provider.ts'
import { registerDraftCommands } from './drafts/commands.ts'
import { registerDraftLenses } from './drafts/lenses.ts'
import { Drafts } from './drafts/store.ts'
import { Hosts } from './host/hosts.ts'
import { reportSaves } from './host/saves.ts'
import { Sessions } from './host/sessions.ts'
import { registerQuarantineCommands } from './quarantine/commands.ts'
import { registerQuarantineTree } from './quarantine/tree.ts'
import { registerRecallCommands } from './recall/commands.ts'
import { PreviewEditors } from './recall/editors.ts'
import { Preview } from './recall/preview.ts'
import { registerPreviewTree } from './recall/tree.ts'
import { registerSessionCommands } from './sessions/commands.ts'
import { SessionsTree } from './sessions/tree.ts'
import { registerSetup } from './setup/setup.ts'
import { registerStatusBar } from './statusBar.ts'
import { log } from './ui/log.ts'
import { registerBadges } from './ui/rows.ts'

/** Waits for nothing: every command and view is there before DSH is found, and also if it never is. */
export function activate(context: ExtensionContext): void {
  const hosts = new Hosts()
  const sessions = new Sessions(hosts)
  const drafts = new Drafts(context.globalStorageUri)
  const preview = new Preview(sessions)
  const editors = new PreviewEditors(preview)
  context.subscriptions.push(
    hosts,
    sessions,
    drafts,
    preview,
    editors,
    registerSetup(context, hosts, sessions),
    reportSaves(hosts),
    registerBadges(),
    registerDocuments(sessions),
    new SessionsTree(sessions, drafts),
    registerSessionCommands(hosts, sessions),
    registerPreviewTree(preview, sessions),
    registerRecallCommands({ hosts, sessions, drafts, preview, editors }),
    registerDraftLenses(drafts, sessions),
    registerDraftCommands(drafts, sessions),
    registerQuarantineTree(hosts, sessions),
    registerQuarantineCommands(sessions),
    registerStatusBar(sessions, preview),
    log,
  )
}
