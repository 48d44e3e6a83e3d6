import { createHash, randomUUID } from 'node:crypto'
import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { basename, dirname, join } from 'node:path'
import { type Disposable, EventEmitter, l10n, Uri, workspace } from 'vscode'
import * as z from 'zod/mini'
import { contains, REMOVE_ALL, unlessMissing } from '../paths.ts'
import { type Draft, Image } from '../protocol.ts'
import { batch } from '../timing.ts'
import { saveAndClose } from '../ui/tabs.ts'
import { fileName } from '../ui/text.ts'

const RECORD = '.draft.json'
const IMAGES = 'images'

const DraftRecord = z.object({
  sessionId: z.string(),
  messageId: z.string(),
  /** For a correction: the step before which the conversation waits. */
  step: z.optional(z.number()),
  /** A prompt that was taken out of DSH's queue. No message holds it, so its `messageId` is empty. */
  queued: z.optional(z.boolean()),
  /** The text as it was sent. */
  original: z.string(),
  /** The name of the file that the user edits. */
  file: z.string(),
  images: z.array(z.object({ ...z.omit(Image, { data: true }).shape, file: z.string() })),
})
export type StoredDraft = z.infer<typeof DraftRecord> & { folder: string }

type DraftOrigin = Pick<StoredDraft, 'sessionId' | 'messageId' | 'step' | 'queued'>

export const textUri = ({ folder, file }: StoredDraft): Uri => Uri.file(join(folder, file))
/** A draft's folder is named for the time of its making. */
export const createdAt = ({ folder }: StoredDraft): number => Number.parseInt(basename(folder), 10)
export const imageUri = ({ folder }: StoredDraft, file: string): Uri => Uri.file(join(folder, IMAGES, file))

/**
 * Recalled messages and corrections that wait to be sent. Each is a folder of real files in the extension's
 * storage, so that it outlives its tab and the window, and so that no recall can write over another's.
 */
export class Drafts implements Disposable {
  private readonly changed = new EventEmitter<string>()
  /** Names the session whose drafts differ. */
  readonly onDidChange = this.changed.event
  /** The folders of the drafts that are on their way to DSH. */
  readonly sending = new Set<string>()
  private readonly root: string
  private readonly typing: Disposable
  private readonly edited = new Set<string>()
  private readonly announceEdits = batch(500, () => {
    for (const sessionId of this.edited) this.changed.fire(sessionId)
    this.edited.clear()
  })

  /** The manifest gives the files two levels below `dsh-drafts` the language that has the Send button. */
  constructor(storage: Uri) {
    this.root = join(storage.fsPath, 'dsh-drafts')
    this.typing = workspace.onDidChangeTextDocument(async ({ document }) => {
      const draft = await this.at(document.uri)
      if (!draft) return
      this.edited.add(draft.sessionId)
      this.announceEdits.schedule()
    })
  }

  /** A new draft, unless an unedited one of the same message is already there. */
  async create(origin: DraftOrigin, { text, images }: Draft): Promise<StoredDraft> {
    const { sessionId, messageId, step, queued } = origin
    const sameOrigin = (other: StoredDraft) =>
      other.messageId === messageId && other.step === step && other.original === text
    for (const other of (await this.list(sessionId)).filter(sameOrigin)) if (await this.isUnedited(other)) return other
    const draft: StoredDraft = {
      folder: join(this.sessionFolder(sessionId), `${Date.now()}-${randomUUID().slice(0, 8)}`),
      sessionId,
      messageId,
      step,
      queued,
      original: text,
      file: fileName(step === undefined ? l10n.t('Draft - {0}', text) : l10n.t('Correction before step {0}', step)),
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
    await saveAndClose((uri) => uri.scheme === 'file' && contains(draft.folder, uri.fsPath))
    await rm(draft.folder, REMOVE_ALL)
    this.changed.fire(draft.sessionId)
  }

  /** Whether it only repeats its message, which the conversation's history has anyway. */
  async isUnedited(draft: StoredDraft): Promise<boolean> {
    if (draft.queued) return false
    const attached = (await unlessMissing(readdir(join(draft.folder, IMAGES)))) ?? []
    return attached.length === draft.images.length && (await this.text(draft)) === draft.original
  }

  /** Drops each unedited draft that `isSpent`. */
  async discardUnedited(sessionId: string, isSpent: (draft: StoredDraft) => boolean): Promise<void> {
    for (const draft of await this.list(sessionId)) {
      if (!this.sending.has(draft.folder) && isSpent(draft) && (await this.isUnedited(draft))) await this.discard(draft)
    }
  }

  private sessionFolder(sessionId: string): string {
    return join(this.root, createHash('sha256').update(sessionId).digest('hex').slice(0, 16))
  }

  dispose(): void {
    this.changed.dispose()
    this.typing.dispose()
    this.announceEdits.dispose()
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
