import {
  Disposable,
  EventEmitter,
  type FileChangeEvent,
  FileChangeType,
  FileSystemError,
  type FileSystemProvider,
  FileType,
  l10n,
  MarkdownString,
  Uri,
  workspace,
} from 'vscode'
import type { Sessions } from '../host/sessions.ts'
import { batch } from '../timing.ts'
import { explain } from '../ui/notify.ts'
import { escapeBytes } from '../ui/text.ts'
import { renderTranscript } from './transcript.ts'
import { fromDocumentUri, SCHEME, type Source } from './uri.ts'

/** Serves old contents, quarantined files and transcripts as read-only files. Bytes go to the editor undecoded. */
export function registerDocuments(sessions: Sessions): Disposable {
  const changed = new EventEmitter<FileChangeEvent[]>()
  /** The editor reads a file again only when its time has moved on. */
  let transcriptTime = 0

  async function read(source: Source): Promise<Uint8Array> {
    switch (source.kind) {
      case 'content': {
        const { sessionId, hash } = source
        return Buffer.from((await sessions.request('content', { sessionId, hash })).base64, 'base64')
      }
      case 'quarantine': {
        const { sessionId, slot, name } = source
        return Buffer.from((await sessions.request('quarantineRead', { sessionId, slot, name })).base64, 'base64')
      }
      case 'transcript': {
        const { sessionId, branchId, fold } = source
        const entries = await sessions.request('transcript', { sessionId, branchId, foldId: fold?.id })
        return Buffer.from(renderTranscript(entries, fold?.part))
      }
      case 'escaped':
        return Buffer.from(escapeBytes(await workspace.fs.readFile(Uri.parse(source.uri))))
      case 'text':
        return Buffer.from(source.text)
    }
  }

  function sourceOf(uri: Uri): Source {
    const source = fromDocumentUri(uri)
    if (!source) throw FileSystemError.FileNotFound(uri)
    return source
  }

  function refuse(uri: Uri): never {
    throw FileSystemError.NoPermissions(uri)
  }

  const provider: FileSystemProvider = {
    onDidChangeFile: changed.event,
    watch: () => Disposable.from(),
    stat(uri) {
      const source = sourceOf(uri)
      const mtime = source.kind === 'transcript' ? transcriptTime : 0
      return { type: FileType.File, ctime: 0, mtime, size: 'size' in source ? source.size : 0 }
    },
    readFile: (uri) =>
      read(sourceOf(uri)).catch((error) => {
        throw FileSystemError.Unavailable(explain(error))
      }),
    readDirectory: () => [],
    createDirectory: refuse,
    writeFile: refuse,
    delete: refuse,
    rename: refuse,
  }

  const touched = new Set<string>()
  // A whole transcript is too much to fetch at every step of a running session.
  const refreshTranscripts = batch(1000, () => {
    const stale = workspace.textDocuments.filter(({ uri }) => {
      const source = fromDocumentUri(uri)
      return source?.kind === 'transcript' && !source.fold && !source.branchId && touched.has(source.sessionId)
    })
    touched.clear()
    if (stale.length === 0) return
    transcriptTime = Date.now()
    changed.fire(stale.map(({ uri }) => ({ type: FileChangeType.Changed, uri })))
  })

  const isReadonly = new MarkdownString(l10n.t('This is a read-only copy from Rewind.'))
  return Disposable.from(
    changed,
    workspace.registerFileSystemProvider(SCHEME, provider, { isCaseSensitive: true, isReadonly }),
    refreshTranscripts,
    sessions.onDidChange((sessionIds) => {
      for (const id of sessionIds) touched.add(id)
      refreshTranscripts.schedule()
    }),
  )
}
