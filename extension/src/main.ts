import type { ExtensionContext } from 'vscode'
import { registerDocuments } from './documents/provider.ts'
import { UnsavedFiles } from './documents/unsaved.ts'
import { registerDraftCommands } from './drafts/commands.ts'
import { registerDraftLenses } from './drafts/lenses.ts'
import { Drafts } from './drafts/store.ts'
import { sweepDrafts } from './drafts/sweep.ts'
import { Hosts } from './host/hosts.ts'
import { reportSaves } from './host/saves.ts'
import { Sessions } from './host/sessions.ts'
import { registerQuarantineCommands } from './quarantine/commands.ts'
import { registerQuarantineTree } from './quarantine/tree.ts'
import { registerPreviewButtons } from './recall/buttons.ts'
import { registerRecallCommands } from './recall/commands.ts'
import { PreviewEditors } from './recall/editors.ts'
import { Merges } from './recall/merges.ts'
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
  const unsaved = new UnsavedFiles(hosts)
  const preview = new Preview(sessions, unsaved)
  const editors = new PreviewEditors(preview)
  const merges = new Merges(preview, context.globalStorageUri)
  const services = { hosts, sessions, drafts, unsaved, preview, editors, merges }
  const tree = new SessionsTree(sessions, drafts)
  context.subscriptions.push(
    hosts,
    sessions,
    drafts,
    preview,
    editors,
    unsaved,
    merges,
    registerSetup(context, hosts, sessions, tree),
    reportSaves(hosts),
    registerBadges(),
    registerDocuments(sessions),
    tree,
    registerSessionCommands(hosts, sessions),
    registerPreviewTree(preview, sessions, unsaved),
    registerRecallCommands(services),
    registerPreviewButtons(services),
    registerDraftLenses(drafts, sessions),
    registerDraftCommands(drafts, sessions),
    sweepDrafts(drafts, sessions),
    registerQuarantineTree(hosts, sessions),
    registerQuarantineCommands(services),
    registerStatusBar(sessions, preview),
    log,
  )
}
