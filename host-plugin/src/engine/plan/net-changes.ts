import { type FileState, sameState } from '../../protocol/index.ts'
import type { History, TrackedChange } from '../ledger/history.ts'
import { follow, legsOf } from './goal.ts'
import type { Bytes } from './present.ts'

/** The list of a session's messages asks for every net change, so only small files are merged for it. */
const MAX_MERGED_BYTES = 1024 * 1024

export type NetChange = Pick<TrackedChange, 'id' | 'path' | 'before' | 'after' | 'doubt'>

/** `runs` are one path's changes, oldest first, with someone else's work between each two. */
function netOf(runs: readonly NetChange[], bytes: Bytes): NetChange {
  const [first, { after }] = [runs[0] as NetChange, runs.at(-1) as NetChange]
  const doubt = runs.find((run) => run.doubt)?.doubt
  const merges = runs.length > 1 && !doubt && after.kind === 'file' && after.size <= MAX_MERGED_BYTES
  const back = merges && legsOf(runs.map((run) => ({ before: run.after, after: run.before })).reverse())
  // The user's lines then stand on both sides, and the diff shows the agent's alone.
  return { ...first, after, doubt, before: (back && follow(back, after, bytes).state) || first.before }
}

/** What the agent did to each file under these anchors, sorted by path. */
export function netChanges(history: History, anchors: readonly string[], bytes: Bytes): NetChange[] {
  const [net, isMeant] = [new Map<string, NetChange[]>(), new Set(anchors)]
  for (const record of history.recordsUnder(anchors)) {
    for (const { id, path, before, after, doubt, anchor } of history.changesOf(record)) {
      if (!isMeant.has(anchor)) continue
      const runs = net.get(path) ?? []
      const last = runs.at(-1)
      if (last && sameState(last.after, before)) runs[runs.length - 1] = { ...last, after, doubt: last.doubt ?? doubt }
      else runs.push({ id, path, before, after, doubt })
      net.set(path, runs)
    }
  }
  const isFile = ({ kind }: FileState): boolean => kind !== 'absent' && kind !== 'folder'
  return [...net.values()]
    .map((runs) => netOf(runs, bytes))
    .filter(({ before, after }) => (isFile(before) || isFile(after)) && !sameState(before, after))
    .sort((a, b) => (a.path < b.path ? -1 : 1))
}
