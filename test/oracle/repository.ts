import { existsSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import type { Event, History } from './history.ts'
import { type Count, Fault, isGitLeft, type Result } from './result.ts'
import type { Shell } from './shell.ts'
import { differingPaths } from './snapshot.ts'

/** A repository as git's own commands show it. */
export interface Repository {
  /** `HEAD`, each ref, each path in the index, each stash and each unfinished operation, with its value. */
  readonly state: ReadonlyMap<string, string>
  /** Newest first. */
  readonly stashes: readonly string[]
  /** Those that a ref, `HEAD` or a stash reaches. */
  readonly commits: readonly string[]
  readonly status: readonly string[]
}

// `--no-optional-locks` keeps git from writing the index.
const STATUS = 'git --no-optional-locks status --porcelain --untracked-files=all'
const QUESTIONS = `IFS= read -r head < .git/HEAD; echo "state HEAD=$head"
for name in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge; do [ -e .git/$name ] && echo "state $name=unfinished"; done
git for-each-ref --format='state %(refname)=%(objectname)' refs/heads refs/tags
git -c core.quotePath=false ls-files --stage
stashes=$(git rev-list --walk-reflogs refs/stash); for stash in $stashes; do echo "stash $stash"; done
git rev-list --all $stashes
${STATUS}`

export async function readRepository(shell: Shell, cwd: string): Promise<Repository | undefined> {
  if (!existsSync(`${cwd}/.git/HEAD`)) return undefined
  const repository = { state: new Map<string, string>(), stashes: [], commits: [], status: [] }
  const { state } = repository
  for (const line of await shell.run(cwd, QUESTIONS)) {
    const [entry, path] = line.split('\t')
    if (line.startsWith('state ')) state.set(...(line.slice('state '.length).split('=') as [string, string]))
    else if (path) state.set(`index ${path}`, `${state.get(`index ${path}`) ?? ''}${entry};`)
    else if (line.startsWith('stash ')) repository.stashes.push(line)
    else (/^\w{40}$/.test(line) ? repository.commits : repository.status).push(line)
  }
  for (const stash of repository.stashes) state.set(stash, 'listed')
  return repository
}

/** After a command that ran no git, only the status can differ. */
export async function readStatus(shell: Shell, cwd: string, known: Repository | undefined) {
  return known && { ...known, status: await shell.run(cwd, STATUS) }
}

export function differingKeys(a: Repository | undefined, b: Repository | undefined): string[] {
  const keys = new Set([...(a?.state.keys() ?? []), ...(b?.state.keys() ?? [])])
  return [...keys].filter((key) => a?.state.get(key) !== b?.state.get(key))
}

export function assertSameRepository(
  rule: string,
  wanted: Repository | undefined,
  actual: Repository | undefined,
): void {
  const [key] = differingKeys(wanted, actual)
  if (key) throw new Fault(rule, `${key} was ${wanted?.state.get(key)}, and is ${actual?.state.get(key)}`)
  if (!isDeepStrictEqual(wanted?.stashes, actual?.stashes)) throw new Fault(rule, 'the stashes are in another order')
}

export async function assertSound(shell: Shell, cwd: string): Promise<void> {
  const complaints = await shell.run(cwd, 'git fsck --no-dangling --no-progress 2>&1; find .git -name "*.lock"')
  const [first] = complaints.filter((line) => !line.startsWith('notice:'))
  if (first) throw new Fault('repository damaged', first)
}

function checkCommitsKept({ events, repository: present }: History, { repository, forced }: Result): void {
  if (forced.has('.git')) return
  for (const { actor, repositories } of events) {
    const [before, after] = repositories
    const made = actor === 'user' ? (after?.commits ?? []).filter((commit) => !before?.commits.includes(commit)) : []
    const lost = made.find((commit) => present.commits.includes(commit) && !repository?.commits.includes(commit))
    if (lost) throw new Fault("user's commit dropped", lost)
  }
}

/** Ref by ref and entry by entry: what only the agent changed is back, and what only the user changed stays. */
export function checkRepository(history: History, result: Result, count: Count): void {
  const { move, preview, repository, tree } = result
  const { place } = move
  const present = history.repository
  if (!present || !place.repository) return
  const isWritten = preview.units.some(({ kind, ticked }) => kind === 'git' && ticked)
  if (!isWritten) assertSameRepository('repository written without a row', present, repository)
  if (isWritten) count('repositories written')
  if (isGitLeft(preview)) {
    count('repositories left')
    if (preview.coverage.verdict === 'full') throw new Fault('full with the repository left', '')
    return
  }
  // An undo or a switch may return to where the agent had dropped the commit.
  if (move.kind === 'recall' || move.kind === 'revert') checkCommitsKept(history, result)
  if (place.owed.has('.git') || (move.kind !== 'undo' && history.owed.has('.git')) || move.path) return

  const events = history.events.slice(place.time)
  const isEarlierRevert = (event: Event) => event.move?.kind === 'revert' && event.move.place.time < place.time
  const isKept = (event: Event) => event.actor === 'user' || (move.kind === 'revert' && !move.left.includes(event.step))
  const keysOf = (some: Event[]) => some.flatMap(({ repositories }) => differingKeys(...repositories))
  // A revert of earlier work may stay or go, so it counts as both.
  const staying = keysOf(events.filter((event) => isKept(event) || isEarlierRevert(event)))
  const going = keysOf(events.filter((event) => !isKept(event)))
  // The index belongs with the commit that is checked out, which may now be the user's choice.
  const isHeadKept = staying.some((key) => key === 'HEAD' || `ref: ${key}` === present.state.get('HEAD'))
  for (const key of new Set([...staying, ...going, ...differingKeys(present, repository)])) {
    if (going.includes(key) && (staying.includes(key) || (isHeadKept && key.startsWith('index ')))) continue
    const [wanted, actual] = [staying.includes(key) ? present : place.repository, repository].map((each) =>
      each?.state.get(key),
    )
    count('goals, in git')
    if (wanted !== actual) throw new Fault('wrong repository', `${key} is ${actual}, and should be ${wanted}`)
  }
  // Entries that are right can still carry a file's old size and time, which would make git overlook a change.
  const isBack = differingKeys(place.repository, repository).length + differingPaths(place.tree, tree).length === 0
  if (isBack && !isDeepStrictEqual(repository.status, place.repository.status))
    throw new Fault('wrong git status', `${repository.status}, and should be ${place.repository.status}`)
}
