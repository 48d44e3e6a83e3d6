import { createHash } from 'node:crypto'
import { lstat, readlink, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { commands, Disposable, env, l10n, type Tab, Uri, workspace } from 'vscode'
import { MAX_DIFF_BYTES, type Side } from '../documents/comparison.ts'
import { openDiff } from '../documents/diffs.ts'
import { afterOverwrite, beforeOverwrite } from '../documents/overwrite.ts'
import type { UnsavedFiles } from '../documents/unsaved.ts'
import { fromDocumentUri, toDocumentUri } from '../documents/uri.ts'
import type { Hosts } from '../host/hosts.ts'
import type { Sessions } from '../host/sessions.ts'
import { dshHome } from '../host/settings.ts'
import { unlessMissing } from '../paths.ts'
import {
  amountText,
  dotted,
  MAX_CONTENT_BYTES,
  messageOf,
  nameSome,
  QUARANTINE_FOLDER,
  type QuarantinedFile,
  sizeText,
  versionText,
} from '../protocol.ts'
import { ignoringDoubleClick, onRow, registerCommands } from '../ui/commands.ts'
import { locale } from '../ui/format.ts'
import { log } from '../ui/log.ts'
import { ask, notify } from '../ui/notify.ts'
import { allTabs, closeTabs, tabUris } from '../ui/tabs.ts'
import type { QuarantineNode } from './nodes.ts'

interface FileRef {
  sessionId: string
  slot: string
  file: QuarantinedFile
  origin: string
}

interface Services {
  hosts: Hosts
  sessions: Sessions
  unsaved: UnsavedFiles
}

export function registerQuarantineCommands(services: Services): Disposable {
  const { hosts, sessions } = services

  async function putBack({ sessionId, slot, file, origin }: FileRef): Promise<void> {
    if ((await beforeOverwrite(services, [file.path])) === 'cancelled') return
    await sessions.request('quarantinePutBack', { sessionId, slot, name: file.name })
    await afterOverwrite([file.path])
    const text = l10n.t(
      'Put back {0} ({1}). Any version that it replaced is in the quarantine.',
      file.label,
      dotted(versionText(locale, file), origin),
    )
    notify('info', text, { title: l10n.t('Open File'), command: 'dshRewind.openFile', arguments: [{ file }] })
  }

  async function discard({ sessionId, slot, file, files, origin }: QuarantineNode): Promise<void> {
    const question = l10n.t('Discard {0} from the quarantine?', file?.label ?? amountText(locale, files))
    // The user's own versions are the ones that they would miss, so those are named first.
    const named = [...files].sort((a, b) => Number(a.whose === 'agent') - Number(b.whose === 'agent'))
    const detail = [
      origin,
      nameSome(
        named.map((each) => dotted(each.label, versionText(locale, each))),
        5,
      ),
      l10n.t('This deletes for good, and cannot be undone.'),
    ].join('\n')
    if (await ask(question, detail, l10n.t('Discard'))) {
      await sessions.request('quarantineDiscard', { sessionId, slot, name: file?.name })
    }
  }

  /** Closes the tabs of the files that have left the quarantine, by whichever route. */
  async function closeGone(): Promise<void> {
    const sourcesOf = (tab: Tab) =>
      tabUris(tab)
        .map(fromDocumentUri)
        .filter((source) => source?.kind === 'quarantine')
    // A diff of images does not say what it shows, so it is closed at any change.
    await closeTabs(({ input, label }) => input === undefined && label.includes(sides()))
    if (allTabs().flatMap(sourcesOf).length === 0) return
    const slots = await hosts.primary().request('quarantine', {})
    const held = new Set(slots.flatMap(({ slot, files }) => files.map(({ name }) => `${slot}/${name}`)))
    await closeTabs((tab) => sourcesOf(tab).some(({ slot, name }) => !held.has(`${slot}/${name}`)))
  }

  return Disposable.from(
    hosts.onDidChangeQuarantine(() => closeGone().catch((error) => log.warn(messageOf(error)))),
    registerCommands({
      putBack: ignoringDoubleClick(onRow(putBack)),
      discardQuarantined: onRow(discard),
      compareQuarantined: onRow(compare),
      openQuarantined: open,
      revealQuarantine: reveal,
    }),
  )
}

const sides = () => l10n.t('Quarantined ↔ Now')

function quarantinedUri({ sessionId, slot, file: { path, name, size } }: FileRef): Uri {
  return toDocumentUri(path, { kind: 'quarantine', sessionId, slot, name, size })
}

async function open(ref: FileRef): Promise<void> {
  const { label, size: bytes } = ref.file
  if (bytes > MAX_CONTENT_BYTES) {
    const action = { title: l10n.t('Reveal Folder'), command: 'dshRewind.revealQuarantine' }
    notify(
      'info',
      l10n.t('{0} is too large to show ({1}). It is a plain file on the disk.', label, sizeText(bytes)),
      action,
    )
    return
  }
  const title = l10n.t('{0} (Quarantined)', label)
  await commands.executeCommand('vscode.open', quarantinedUri(ref), { preview: true, preserveFocus: true }, title)
}

async function compare(ref: FileRef): Promise<void> {
  const { path, label } = ref.file
  const [before, after] = await Promise.all([quarantinedSide(ref), diskSide(path)])
  await openDiff({ path, label, before, after }, sides())
}

async function quarantinedSide(ref: FileRef): Promise<Side> {
  const uri = quarantinedUri(ref)
  if (ref.file.kind === 'link')
    return { kind: 'link', target: new TextDecoder().decode(await workspace.fs.readFile(uri)) }
  return fileSide(uri, ref.file)
}

async function diskSide(path: string): Promise<Side> {
  const stats = await unlessMissing(lstat(path))
  if (!stats) return { kind: 'absent' }
  const mode = stats.mode & 0o7777
  if (stats.isSymbolicLink()) return { kind: 'link', target: await readlink(path) }
  if (stats.isDirectory()) return { kind: 'folder', mode }
  if (!stats.isFile()) return { kind: 'unheld', why: 'special', stamp: '' }
  return fileSide(Uri.file(path), { size: stats.size, mode })
}

async function fileSide(uri: Uri, { size, mode }: { size: number; mode: number }): Promise<Side> {
  if (size > MAX_DIFF_BYTES) return { kind: 'file', uri, size, mode }
  const hash = createHash('sha256').update(await workspace.fs.readFile(uri))
  return { kind: 'file', uri, size, mode, hash: hash.digest('hex') }
}

/** Needs no DSH. */
async function reveal(): Promise<void> {
  const folder = join(dshHome(), ...QUARANTINE_FOLDER)
  if (!(await unlessMissing(stat(folder)))) notify('info', l10n.t('Nothing has been put in the quarantine yet.'))
  else if (env.remoteName === undefined) await commands.executeCommand('revealFileInOS', Uri.file(folder))
  else {
    // The user's file manager is on another machine.
    notify(
      'info',
      l10n.t('The quarantine is in {0}', folder),
      {
        title: l10n.t('Open in New Window'),
        command: 'vscode.openFolder',
        arguments: [Uri.file(folder), { forceNewWindow: true }],
      },
      { title: l10n.t('Copy Path'), copies: folder },
    )
  }
}
