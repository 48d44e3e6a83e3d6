import type { Stats } from 'node:fs'
import { statOf } from '../../platform/paths.ts'
import type { Delta } from './change.ts'
import { readRegular } from './read.ts'
import { linesOf } from './refs.ts'

/** Git writes these messages in English whatever the locale. */
const MAKES_COMMIT =
  /^(commit|am|revert|cherry-pick(?!: fast-forward))\b|^[^:]*(: Merge made by|\((?!start|finish|abort|reset)\w+\): (?!fast-forward))/
/** An ordinary commit records files that were there already, and a branch's rename touches none. */
const WRITES_NO_FILE = /^(commit( \((initial|amend)\))?:|Branch: )/

export interface ReflogEntry {
  readonly commits: Delta
  /** In whole seconds. */
  readonly time: number
  readonly message: string
}

/** The entries that came after the log had the stat `earlier`, at the time `since` in ms. */
export function readReflog(path: string, since: number, earlier?: Stats): ReflogEntry[] {
  const now = statOf(path)
  // `git gc` writes the log anew, and then only the times tell which entries are new.
  const start = earlier && now?.ino === earlier.ino && now.size >= earlier.size ? earlier.size : undefined
  return linesOf(readRegular(path)?.toString('utf8', start)).flatMap((line) => {
    const [, from, to, time, message = ''] = /^(\w+) (\w+) [^\t]*> (\d+) [-+]\d+(?:\t(.*))?$/s.exec(line) ?? []
    if (!from || !to || (earlier && start === undefined && Number(time) < Math.floor(since / 1000))) return []
    const orNull = (id: string): string | null => (/^0+$/.test(id) ? null : id)
    return { commits: [orNull(from), orNull(to)], time: Number(time), message }
  })
}

/** What the new entries of a `HEAD`'s log say of its way along `commit`. See `RepositoryChange` for the two results. */
export function explain(entries: readonly ReflogEntry[], commit: Delta): { checkedOut: Delta[]; made: string[] } {
  const checkedOut: Delta[] = []
  const made: string[] = []
  let at = commit[0]
  for (const { commits, message } of entries) {
    const to = commits[1]
    if (!to || to === at) continue
    if (MAKES_COMMIT.test(message)) made.push(to)
    if (!WRITES_NO_FILE.test(message)) {
      // A rebase takes the agent's own files away and brings them again, so only the two ends of a run count.
      const from = at !== null && checkedOut.at(-1)?.[1] === at ? (checkedOut.pop() as Delta)[0] : at
      if (from !== to) checkedOut.push([from, to])
    }
    at = to
  }
  if (at !== commit[1]) {
    // With no log to go by, assume the worst on both counts.
    checkedOut.push([at, commit[1]])
    if (commit[1]) made.push(commit[1])
  }
  return { checkedOut, made }
}
