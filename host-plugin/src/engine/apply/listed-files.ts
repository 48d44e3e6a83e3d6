import { labelOf } from '../../platform/label.ts'
import { realPath } from '../../platform/real-path.ts'
import type { Pausable } from '../../platform/slices.ts'
import { firstFiles, LISTED_FILES, type ListedFiles } from '../../protocol/index.ts'
import { gitIgnores } from '../git/ignored.ts'
import type { History } from '../ledger/history.ts'
import type { Ledgers } from '../ledger/ledgers.ts'
import type { SessionRef } from '../ledger/records.ts'
import { netChanges } from '../plan/net-changes.ts'
import type { Bytes } from '../plan/present.ts'

// A client asks for a session's list after every step, and each build in it may have rewritten thousands of files.

/** The lists that were cut short, by their first anchor. `source` names all that one was made from. */
const longLists = new WeakMap<History, Map<string | undefined, { source: string; list: ListedFiles }>>()

/** For each group of anchors, how many files changed under it, and the first of them. */
export function* listFiles(
  ledgers: Ledgers,
  session: SessionRef,
  groups: readonly (readonly string[])[],
  bytes: Bytes,
): Pausable<ListedFiles[]> {
  const [history, root, isIgnored] = [ledgers.history(session), realPath(session.cwd), gitIgnores()]
  const known = longLists.get(history) ?? new Map()
  longLists.set(history, known)
  const lists: ListedFiles[] = []
  for (const anchors of groups) {
    const source = JSON.stringify([anchors, history.recordsUnder(anchors).map((record) => history.versionOf(record))])
    const earlier = known.get(anchors[0])
    if (earlier?.source === source) {
      lists.push(earlier.list)
      continue
    }
    const changed = netChanges(history, anchors, bytes).map(({ path }) => ({
      path,
      label: labelOf(root, path),
      ignored: isIgnored(path) || undefined,
    }))
    const list = { fileCount: changed.length, files: firstFiles(changed, LISTED_FILES) }
    lists.push(list)
    if (changed.length <= LISTED_FILES) continue
    known.set(anchors[0], { source, list })
    yield
    // A clean-up may have trimmed the ledger during the pause.
    if (ledgers.history(session) !== history) return yield* listFiles(ledgers, session, groups, bytes)
  }
  return lists
}
