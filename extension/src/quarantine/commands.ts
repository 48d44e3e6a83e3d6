import { createHash } from 'node:crypto'
import { lstat, readlink, stat } from 'node:fs/promises'
import { join } from 'node:path'
import { commands, type Disposable, env, l10n, Uri, workspace } from 'vscode'
import { MAX_DIFF_BYTES, type Side } from '../documents/comparison.ts'
import { openDiff } from '../documents/diffs.ts'
import { rescueUnsaved, settleUnsaved } from '../documents/unsaved.ts'
import { toDocumentUri } from '../documents/uri.ts'
import type { Sessions } from '../host/sessions.ts'
import { dshHome } from '../host/settings.ts'
import { unlessMissing } from '../paths.ts'
import { MAX_CONTENT_BYTES, QUARANTINE_FOLDER, type QuarantinedFile } from '../protocol.ts'
import { onRow, registerCommands } from '../ui/commands.ts'
import { size } from '../ui/format.ts'
import { ask, notify } from '../ui/notify.ts'
import { amount, type QuarantineNode } from './nodes.ts'

interface FileRef {
  sessionId: string
  slot: string
  file: QuarantinedFile
}

export function registerQuarantineCommands(sessions: Sessions): Disposable {
  async function putBack({ sessionId, slot, file }: FileRef): Promise<void> {
    if ((await settleUnsaved([file.path])) === 'cancelled') return
    await sessions.request('quarantinePutBack', { sessionId, slot, name: file.name })
    await rescueUnsaved([file.path])
    notify('info', l10n.t('Put back {0}. Any version that it replaced is in the quarantine.', file.label), {
      title: l10n.t('Open File'),
      command: 'dshRewind.openFile',
      arguments: [{ file }],
    })
  }

  async function discard({ sessionId, slot, file, files }: QuarantineNode): Promise<void> {
    const question = l10n.t('Discard {0} from the quarantine?', file?.label ?? amount(files))
    if (await ask(question, l10n.t('This deletes for good, and cannot be undone.'), l10n.t('Discard'))) {
      await sessions.request('quarantineDiscard', { sessionId, slot, name: file?.name })
    }
  }

  return registerCommands({
    putBack: onRow(putBack),
    discardQuarantined: onRow(discard),
    compareQuarantined: onRow(compare),
    openQuarantined: open,
    revealQuarantine: reveal,
  })
}

function quarantinedUri({ sessionId, slot, file: { path, name, size } }: FileRef): Uri {
  return toDocumentUri(path, { kind: 'quarantine', sessionId, slot, name, size })
}

async function open(ref: FileRef): Promise<void> {
  const { label, size: bytes } = ref.file
  if (bytes > MAX_CONTENT_BYTES) {
    const action = { title: l10n.t('Reveal Folder'), command: 'dshRewind.revealQuarantine' }
    notify(
      'info',
      l10n.t('{0} is too large to show ({1}). It is a plain file on the disk.', label, size(bytes)),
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
  await openDiff({ path, label, before, after }, l10n.t('Quarantined ↔ Now'))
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
