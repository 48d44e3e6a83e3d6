import { Disposable, EventEmitter, type TextDocument, type Uri, window, workspace } from 'vscode'
import type { Hosts } from '../host/hosts.ts'
import { pathKey, resolveLinks } from '../paths.ts'
import { messageOf } from '../protocol.ts'
import { batch } from '../timing.ts'
import { log } from '../ui/log.ts'
import { allTabs, tabUri } from '../ui/tabs.ts'

export interface UnsavedEditor {
  uri: Uri
  /** As the host names it. */
  path: string
  /** Missing for a notebook or a custom editor. */
  document?: TextDocument
}

export async function unsavedEditors(): Promise<UnsavedEditor[]> {
  const documents = workspace.textDocuments.filter(({ isDirty }) => isDirty)
  const inTabs = allTabs().flatMap((tab) => (tab.isDirty && tabUri(tab)) || [])
  const editors = new Map<string, Omit<UnsavedEditor, 'path'>>([
    ...inTabs.map((uri) => [uri.toString(), { uri }] as const),
    ...documents.map((document) => [document.uri.toString(), { uri: document.uri, document }] as const),
  ])
  const onDisk = [...editors.values()].filter(({ uri }) => uri.scheme === 'file')
  return Promise.all(onDisk.map(async (each) => ({ ...each, path: await resolveLinks(each.uri.fsPath) })))
}

/** Follows which files have unsaved edits, and tells every DSH process, so that its page and command can warn too. */
export class UnsavedFiles implements Disposable {
  private readonly changed = new EventEmitter<void>()
  /** Fires once the hosts have been told. */
  readonly onDidChange = this.changed.event

  private readonly hosts: Hosts
  private readonly subscriptions: Disposable
  private paths: string[] = []
  private readonly savedTexts = new WeakMap<TextDocument, { version: number; text: string }>()
  private looking: Promise<void> = Promise.resolve()
  // The event of the first keystroke can come before the one that marks the document dirty, so this waits for both.
  private readonly edited = batch(100, () => void this.update())

  constructor(hosts: Hosts) {
    this.hosts = hosts
    this.subscriptions = Disposable.from(
      this.changed,
      this.edited,
      hosts.onDidChange(() => this.report()),
      workspace.onDidOpenTextDocument((document) => this.remember(document)),
      workspace.onDidChangeTextDocument(this.edited.schedule),
      workspace.onDidSaveTextDocument((document) => this.remember(document)),
      workspace.onDidCloseTextDocument(this.edited.schedule),
      window.tabGroups.onDidChangeTabs(this.edited.schedule),
    )
    this.edited.schedule()
  }

  has(path: string): boolean {
    return this.paths.some((each) => pathKey(each) === pathKey(path))
  }

  /** The text on which the user began to type. Unknown for edits that the editor brought back after a restart. */
  baseOf(document: TextDocument): string | undefined {
    return this.savedTexts.get(document)?.text
  }

  /** Settles once the hosts know what is unsaved now. */
  update(): Promise<void> {
    this.looking = this.looking
      .then(() => this.look())
      .catch((error) => log.warn(`Cannot list unsaved files: ${messageOf(error)}`))
    return this.looking
  }

  private remember(document: TextDocument): void {
    const { uri, isDirty, version } = document
    if (uri.scheme !== 'file' || isDirty || this.savedTexts.get(document)?.version === version) return
    this.savedTexts.set(document, { version, text: document.getText() })
  }

  private async look(): Promise<void> {
    for (const document of workspace.textDocuments) this.remember(document)
    const paths = (await unsavedEditors()).map(({ path }) => path).sort()
    if (paths.join('\0') === this.paths.join('\0')) return
    this.paths = paths
    this.report()
    this.changed.fire()
  }

  /** Waits for no answer: a host takes a connection's requests in order, and one that hangs must not hold up the rest. */
  private report(): void {
    for (const host of this.hosts.connected) {
      host
        .request('unsaved', { paths: this.paths })
        .catch((error) => log.warn(`Could not report unsaved files: ${messageOf(error)}`))
    }
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}
