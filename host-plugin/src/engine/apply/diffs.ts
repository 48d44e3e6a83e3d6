import { labelOf } from '../../platform/label.ts'
import { realPath } from '../../platform/real-path.ts'
import { AGENTS, runInSlices } from '../../platform/slices.ts'
import { assertSendable, type FileDiff, type Hunk, type ListedFiles, RewindError } from '../../protocol/index.ts'
import type { Windows } from '../authorship/windows.ts'
import type { ContentStore } from '../blobs/content-store.ts'
import { look } from '../blobs/read-file.ts'
import { gitIgnores } from '../git/ignored.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import { changesOf, hashesOf, type SessionRef } from '../ledger/records.ts'
import { hunksOf } from '../plan/hunks.ts'
import { LineCounter } from '../plan/line-counts.ts'
import { mergeText } from '../plan/merge.ts'
import { netChanges } from '../plan/net-changes.ts'
import type { Quarantine } from '../quarantine/quarantine.ts'
import { Contents } from './contents.ts'
import { listFiles } from './listed-files.ts'

interface Parts {
  readonly content: ContentStore
  readonly ledgers: Ledgers
  readonly windows: Windows
  readonly quarantine: Quarantine
}

/** The engine's calls that show what a session changed, and write nothing to the workspace. */
export function diffCalls({ content: store, ledgers, windows, quarantine }: Parts) {
  const contentsOf = (session: SessionRef): Contents => new Contents(store, () => quarantine.contentsOf(session))

  /** Serves what the session's records name. `namedFor` is the path that an answer has named the hash for, if any has. */
  function content(session: SessionRef, hash: string, namedFor?: string): Buffer {
    const isRecorded = (): boolean =>
      ledgers.history(session).events.some(({ entry }) => hashesOf(changesOf(entry)).includes(hash))
    const contents = contentsOf(session)
    if (namedFor !== undefined && !store.has(hash)) {
      // A preview does not store a large file, which is still where it was seen.
      const stat = look(namedFor)
      if (typeof stat === 'object' && stat.isFile()) {
        assertSendable(stat.size)
        contents.foundAt(hash, namedFor)
      }
    }
    const bytes = namedFor !== undefined || isRecorded() ? contents.read(hash) : undefined
    if (!bytes) throw new RewindError('NO_SUCH_FILE', hash)
    assertSendable(bytes.length)
    return bytes
  }

  return {
    content,

    /** The net changes under these anchors: of every file, or of `path`. */
    async changes(session: SessionRef, anchors: string[], withLines: boolean, path?: string): Promise<FileDiff[]> {
      await windows.settled(session.id)
      const [root, contents, isIgnored] = [realPath(session.cwd), contentsOf(session), gitIgnores()]
      const only = path && realPath(path)
      const diffs = netChanges(ledgers.history(session), anchors, contents)
        .filter((change) => !only || change.path === only)
        .map(({ id: _, ...change }) => ({
          ...change,
          label: labelOf(root, change.path),
          ignored: isIgnored(change.path) || undefined,
        }))
      return withLines ? runInSlices(new LineCounter(contents).counted(diffs), AGENTS.giveWay) : diffs
    },

    async listFiles(session: SessionRef, groups: string[][]): Promise<ListedFiles[]> {
      await windows.settled(session.id)
      return runInSlices(listFiles(ledgers, session, groups, contentsOf(session)), AGENTS.giveWay)
    },

    hunks: (session: SessionRef, before: string, after: string, namedFor?: string): Hunk[] =>
      hunksOf(content(session, before, namedFor), content(session, after, namedFor)),

    /** Makes the change from `base` to `theirs` in `mine`, whose lines win where the two clash. */
    merge(base: string, mine: string, theirs: string): { text: string; clean: boolean } {
      const merged = mergeText(Buffer.from(base), Buffer.from(theirs), Buffer.from(mine))
      return { text: merged?.bytes.toString() ?? mine, clean: merged?.clean ?? false }
    },
  }
}
