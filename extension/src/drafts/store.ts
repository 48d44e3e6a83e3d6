import { createHash, randomUUID } from 'node:crypto'
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { type Disposable, EventEmitter, l10n, Uri, workspace } from 'vscode'
import * as z from 'zod/mini'
import type { MessageRef } from '../host/sessions.ts'
import { contains, unlessMissing } from '../paths.ts'
import { type Draft, Image } from '../protocol.ts'
import { closeTabs, tabUri } from '../ui/tabs.ts'
import { fileName } from '../ui/text.ts'

const RECORD = '.draft.json'
const IMAGES = 'images'

const DraftRecord = z.object({
  sessionId: z.string(),
  messageId: z.string(),
  /** The text as it was sent. */
  original: z.string(),
  /** The name of the file that the user edits. */
  file: z.string(),
  images: z.array(z.object({ ...z.omit(Image, { data: true }).shape, file: z.string() })),
})
export type StoredDraft = z.infer<typeof DraftRecord> & { folder: string }

export const textUri = ({ folder, file }: StoredDraft): Uri => Uri.file(join(folder, file))
export const imageUri = ({ folder }: StoredDraft, file: string): Uri => Uri.file(join(folder, IMAGES, file))

/**
 * Recalled messages that wait to be sent again. Each is a folder of real files in the extension's storage, so that it
 * outlives its tab and the window, and so that no recall can write over another's.
 */
export class Drafts implements Disposable {
  private readonly changed = new EventEmitter<string>()
  /** Names the session whose drafts differ. */
  readonly onDidChange = this.changed.event
  private readonly root: string

  /** The manifest gives the files two levels below `dsh-drafts` the language that has the Send button. */
  constructor(storage: Uri) {
    this.root = join(storage.fsPath, 'dsh-drafts')
  }

  /** A new draft, unless an untouched one of the same message is already there. */
  async create({ sessionId, messageId }: MessageRef, { text, images }: Draft): Promise<StoredDraft> {
    for (const draft of await this.list(sessionId)) {
      const same = draft.messageId === messageId && draft.images.length === images.length
      if (same && (await this.text(draft)) === text) return draft
    }
    const draft: StoredDraft = {
      folder: join(this.sessionFolder(sessionId), `${Date.now()}-${randomUUID().slice(0, 8)}`),
      sessionId,
      messageId,
      original: text,
      file: fileName(l10n.t('Draft - {0}', text)),
      images: images.map(({ mediaType, name }, index) => ({
        mediaType,
        name,
        file: `${index + 1}.${mediaType.slice('image/'.length)}`,
      })),
    }
    await mkdir(join(draft.folder, IMAGES), { recursive: true, mode: 0o700 })
    await writeFile(textUri(draft).fsPath, text)
    for (const [index, { file }] of draft.images.entries()) {
      await writeFile(imageUri(draft, file).fsPath, images[index]?.data ?? '', 'base64')
    }
    await this.save(draft)
    return draft
  }

  /** Newest first. */
  async list(sessionId: string): Promise<StoredDraft[]> {
    const folder = this.sessionFolder(sessionId)
    const names = ((await unlessMissing(readdir(folder))) ?? []).sort().reverse()
    return (await Promise.all(names.map((name) => read(join(folder, name))))).filter((draft) => draft !== undefined)
  }

  async at(uri: Uri): Promise<StoredDraft | undefined> {
    return uri.scheme === 'file' && contains(this.root, uri.fsPath) ? read(dirname(uri.fsPath)) : undefined
  }

  /** With what is typed and not saved. The editor evens out line endings, which alone is no edit. */
  async text(draft: StoredDraft): Promise<string> {
    const text = (await workspace.openTextDocument(textUri(draft))).getText()
    const even = (lines: string) => lines.replace(/\r\n?/g, '\n')
    return even(text) === even(draft.original) ? draft.original : text
  }

  async content(draft: StoredDraft): Promise<Draft> {
    const images = draft.images.map(async ({ file, ...image }) => ({
      ...image,
      data: await readFile(imageUri(draft, file).fsPath, 'base64'),
    }))
    return { text: await this.text(draft), images: await Promise.all(images) }
  }

  async save({ folder, ...record }: StoredDraft): Promise<void> {
    await writeFile(join(folder, RECORD), JSON.stringify(record))
    this.changed.fire(record.sessionId)
  }

  async discard(draft: StoredDraft): Promise<void> {
    const inside = (uri: Uri | undefined) => uri?.scheme === 'file' && contains(draft.folder, uri.fsPath)
    // Closing a dirty tab would ask whether to save it.
    for (const document of workspace.textDocuments) if (document.isDirty && inside(document.uri)) await document.save()
    await closeTabs((tab) => inside(tabUri(tab)))
    await rm(draft.folder, { recursive: true, force: true })
    this.changed.fire(draft.sessionId)
  }

  /** Drops the drafts that only repeat one of these messages. */
  async discardUntouched(sessionId: string, messageIds: ReadonlySet<string>): Promise<void> {
    for (const draft of await this.list(sessionId)) {
      if (messageIds.has(draft.messageId) && (await this.text(draft)) === draft.original) await this.discard(draft)
    }
  }

  private sessionFolder(sessionId: string): string {
    return join(this.root, createHash('sha256').update(sessionId).digest('hex').slice(0, 16))
  }

  dispose(): void {
    this.changed.dispose()
  }
}

/** The record is written last, so a folder without a whole one is no draft. */
async function read(folder: string): Promise<StoredDraft | undefined> {
  const json = await unlessMissing(readFile(join(folder, RECORD), 'utf8'))
  try {
    return json === undefined ? undefined : { ...DraftRecord.parse(JSON.parse(json)), folder }
  } catch {
    return undefined
  }
}
