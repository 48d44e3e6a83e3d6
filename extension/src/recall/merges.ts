import { createHash } from 'node:crypto'
import { mkdir, readdir, readFile, rm, stat, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { commands, Disposable, l10n, Uri, window, workspace } from 'vscode'
import { textAsShown } from '../documents/comparison.ts'
import { toDocumentUri } from '../documents/uri.ts'
import { Problem } from '../errors.ts'
import { contains, REMOVE_ALL, unlessMissing } from '../paths.ts'
import { messageOf, type PlanRow } from '../protocol.ts'
import { setContext } from '../ui/commands.ts'
import { log } from '../ui/log.ts'
import { notify, report } from '../ui/notify.ts'
import { saveAndClose, tabUris } from '../ui/tabs.ts'
import { keepLoneCr, wellFormed } from '../ui/text.ts'
import type { Preview } from './preview.ts'

/** How long the result of a merge whose preview was cancelled waits to be taken up again. */
const KEEP_MS = 7 * 24 * 3600_000

interface Merge {
  /** The file that the merge editor writes, in the extension's storage. */
  result: Uri
  /** The file in conflict, and the hash that it had. */
  path: string
  over: string
  /** The clean hunks taken, and the present lines wherever the sides clash. */
  draft: Uint8Array
  /** What the result held when the plan last took it. */
  taken?: Uint8Array
}

/** "Resolve…": a conflict in the merge editor. The result becomes a choice of the plan, and the host writes it. */
export class Merges implements Disposable {
  private readonly preview: Preview
  private readonly root: string
  private readonly subscriptions: Disposable
  private merges: Merge[] = []

  constructor(preview: Preview, storage: Uri) {
    this.preview = preview
    this.root = join(storage.fsPath, 'merges')
    this.subscriptions = Disposable.from(
      preview.onDidChange(() => this.closeOutdated().catch(report)),
      workspace.onDidSaveTextDocument(({ uri }) => {
        const merge = this.merges.find(({ result }) => result.fsPath === uri.fsPath)
        if (merge) this.choose(merge).catch(report)
      }),
      window.tabGroups.onDidChangeTabs(() => setContext('resolving', this.active() !== undefined)),
      window.tabGroups.onDidChangeTabGroups(() => setContext('resolving', this.active() !== undefined)),
    )
    this.removeOld().catch((error) => log.warn(`Cannot tidy ${this.root}: ${messageOf(error)}`))
  }

  async open(sessionId: string, { path, label, before, sides }: PlanRow): Promise<void> {
    if (!sides || before.kind !== 'file') throw new Problem(l10n.t('{0} has no conflict that can be merged.', label))
    const version = (hash: string) => toDocumentUri(path, { kind: 'content', sessionId, hash, size: before.size })
    const texts = await Promise.all([before.hash, sides.wanted].map((hash) => textAsShown(version(hash))))
    // The editor would save each byte that it cannot decode as U+FFFD.
    if (texts.some((text) => text === undefined || text.includes('\uFFFD'))) {
      throw new Problem(l10n.t('The editor cannot decode {0}. Set “files.encoding” to its encoding first.', label))
    }
    const draft = await workspace.fs.readFile(version(sides.draft))
    const key = createHash('sha256').update([path, before.hash, sides.base, sides.wanted].join('\0')).digest('hex')
    const result = Uri.file(join(this.root, key.slice(0, 16), wellFormed(basename(path))))
    await mkdir(dirname(result.fsPath), { recursive: true, mode: 0o700 })
    if (!(await unlessMissing(stat(result.fsPath)))) await writeFile(result.fsPath, draft)
    this.merges = [...this.merges.filter((each) => each.path !== path), { result, path, over: before.hash, draft }]
    await commands.executeCommand('_open.mergeEditor', {
      base: version(sides.base),
      input1: { uri: version(before.hash), title: l10n.t('Present') },
      input2: { uri: version(sides.wanted), title: l10n.t('Earlier') },
      output: result,
    })
    notify('info', l10n.t('Edit the result of {0}. Nothing is written until you confirm the preview.', label), {
      title: l10n.t('Use This Result'),
      command: 'dshRewind.acceptMerge',
    })
  }

  /** Takes the result of the merge editor, edited or not, and closes it. Resolves to the path that it was for. */
  async accept(): Promise<string> {
    const merge = this.active() ?? this.merges.at(-1)
    if (!merge) throw new Problem(l10n.t('No conflict is being resolved.'))
    await saveAndClose((uri) => uri.fsPath === merge.result.fsPath)
    await this.choose(merge)
    return merge.path
  }

  /** Settles once the plan has what the merge editors show, saved or not. */
  async flush(): Promise<void> {
    for (const merge of this.merges) {
      const { result, draft } = merge
      await workspace.textDocuments.find(({ uri, isDirty }) => isDirty && uri.fsPath === result.fsPath)?.save()
      if (!(await readFile(result.fsPath)).equals(merge.taken ?? draft)) await this.choose(merge)
    }
  }

  private active(): Merge | undefined {
    const { activeTab } = window.tabGroups.activeTabGroup
    const paths = activeTab ? tabUris(activeTab).map(({ fsPath }) => fsPath) : []
    return this.merges.find(({ result }) => paths.includes(result.fsPath))
  }

  private async choose(merge: Merge): Promise<void> {
    const { result, path, over, draft } = merge
    const saved = await readFile(result.fsPath)
    const base64 = keepLoneCr(draft, saved).toString('base64')
    merge.taken = saved
    await this.preview.setOptions(({ resolved = [], untick = [], ...options }) => ({
      ...options,
      untick: untick.filter((key) => key !== path),
      resolved: [...resolved.filter((each) => each.path !== path), { path, over, base64 }],
    }))
  }

  /** A merge counts only while the plan has its file as it was. */
  private async closeOutdated(): Promise<void> {
    const rows = this.preview.shown?.plan.rows ?? []
    const outdated = this.merges.filter(
      ({ path, over }) =>
        !rows.some((row) => row.path === path && row.before.kind === 'file' && row.before.hash === over),
    )
    if (outdated.length === 0) return
    this.merges = this.merges.filter((each) => !outdated.includes(each))
    await saveAndClose((uri) => outdated.some(({ result }) => result.fsPath === uri.fsPath))
  }

  /** Also closes the merge editors that a reload has brought back without their preview. */
  private async removeOld(): Promise<void> {
    await saveAndClose((uri) => uri.scheme === 'file' && contains(this.root, uri.fsPath))
    for (const name of (await unlessMissing(readdir(this.root))) ?? []) {
      const folder = join(this.root, name)
      if (Date.now() - (await stat(folder)).mtimeMs > KEEP_MS) await rm(folder, REMOVE_ALL)
    }
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}
