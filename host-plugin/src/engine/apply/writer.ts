import { syncPaths } from '../../platform/durable.ts'
import { namesIn } from '../../platform/io.ts'
import { isInside } from '../../platform/paths.ts'
import type { QuarantinedFile, QuarantineSlot } from '../../protocol/index.ts'
import type { KnownWrites } from '../authorship/known-writes.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { type ApplyContext, applyRepositories, rollBackRepositories } from '../git/apply.ts'
import { displace, displacedBy, rescuedFiles, restrict } from '../quarantine/displace.ts'
import type { Quarantine, SlotId } from '../quarantine/quarantine.ts'
import { Disk } from './disk.ts'
import type { Intent } from './journal.ts'
import { redo } from './late-sync.ts'
import { areRenamed, makeRenames, rollBackRenames } from './rename-back.ts'
import { rollBackFiles } from './roll-back.ts'
import { stageFile, swap } from './swap.ts'

export interface WriterParts {
  readonly content: ContentStore
  readonly quarantine: Quarantine
  readonly knownWrites: KnownWrites
  onError(error: unknown): void
}

/** What the quarantine says of an operation. */
export type About = Pick<QuarantineSlot, 'title' | 'subject' | 'operation'> & {
  readonly whose?: ReadonlyMap<string, QuarantinedFile['whose']>
}

function slotFor({ id, session, root, writes, rescued = [] }: Intent, { whose, ...about }: About) {
  const earlier = rescuedFiles(root, rescued)
  const files = [...displacedBy(root, writes).map((file) => ({ ...file, whose: whose?.get(file.path) })), ...earlier]
  const before = new Map(writes.map((write) => [write.path, write.before]))
  return {
    slot: { ...about, sessionId: session.id, slot: id, cwd: session.cwd, time: Date.now(), files },
    stateOf: (file: QuarantinedFile) =>
      file.whose === 'earlier' ? rescued[earlier.indexOf(file)]?.state : before.get(file.path),
  }
}

function slotIdOf({ id, session }: Intent): SlotId {
  return { sessionId: session.id, slot: id }
}

/** Makes, and takes back, what an operation does to repositories, names and files. Its journal is the caller's job. */
export class Writer {
  private readonly parts: WriterParts

  constructor(parts: WriterParts) {
    this.parts = parts
  }

  /** Gives the number of entries that went to the quarantine. */
  async write(intent: Intent, disk: Disk, about: About, onProgress: (done: number) => void): Promise<number> {
    const { quarantine } = this.parts
    const { id, writes, moves, repositories = [], syncsLater } = intent
    const { slot, stateOf } = slotFor(intent, about)
    // The manifest is not in the journal, so the folders that lead to it cannot wait for a later sync.
    const slotFolder = quarantine.folderOf(slot.sessionId, id)
    const leadsToManifest = (folder: string): boolean => isInside(folder, slotFolder)
    const keepOriginals = async (): Promise<void> => {
      const keepsAny = slot.files.length + repositories.length > 0
      const folders = keepsAny ? [...(await displace(quarantine, slot, stateOf, disk))] : []
      await syncPaths(syncsLater ? folders.filter(leadsToManifest) : folders)
    }
    await applyRepositories(repositories, this.gitContext(intent), async () => {
      if (moves) await makeRenames(moves, disk)
      onProgress(0)
      await swap(writes, {
        operationId: id,
        disk,
        stage: (write, temporary) => stageFile(write, temporary, disk, syncsLater),
        keepOriginals,
        syncsLater,
        onProgress,
      })
    })
    return slot.files.length + Math.min(1, namesIn(quarantine.gitFolderOf(slot)).length)
  }

  /** Takes back whatever part of `write` was done. It can be run again if it is itself cut short. */
  async rollBack(intent: Intent): Promise<void> {
    const { content, quarantine } = this.parts
    const { moves, repositories = [] } = intent
    await rollBackRepositories(repositories, this.gitContext(intent), async () => {
      if (!moves || areRenamed(moves)) await rollBackFiles(intent, new Disk(content), quarantine)
      if (moves) await rollBackRenames(moves)
    })
    if (repositories.length > 0) quarantine.remove(slotIdOf(intent), [])
  }

  redo(intent: Intent): Promise<void> {
    const end = this.announce(intent)
    return redo(intent, new Disk(this.parts.content), this.parts.quarantine).finally(end)
  }

  /** After the commit. */
  tidy(intent: Intent): void {
    const { quarantine } = this.parts
    restrict(quarantine, slotIdOf(intent), displacedBy(intent.root, intent.writes))
    // Git may have had nothing to displace.
    if (intent.repositories?.length) quarantine.remove(slotIdOf(intent), [])
  }

  /** Until the call of what it gives, no open window, here or in another process, takes the writes for an agent's. */
  announce(intent: Intent, direction: 'forward' | 'back' = 'forward'): () => void {
    const { session, root, repositories = [] } = intent
    const writes = (intent.moves ?? intent).writes.map(({ path, before, after }) =>
      direction === 'back' ? { path, before: after, after: before } : { path, before, after },
    )
    if (writes.length + repositories.length === 0) return () => {}
    const end = this.parts.knownWrites.begin(
      session.id,
      root,
      writes.map(({ path }) => path),
    )
    return () => {
      try {
        end(writes)
      } catch (error) {
        this.parts.onError(error)
      }
    }
  }

  private gitContext(intent: Intent): ApplyContext {
    const { content, quarantine } = this.parts
    const own = quarantine.gitFolderOf(slotIdOf(intent))
    return {
      operationId: intent.id,
      workspace: intent.root,
      content,
      quarantine: own,
      get quarantines() {
        return quarantine.gitFoldersOf(intent.session).filter((folder) => folder !== own)
      },
    }
  }
}
