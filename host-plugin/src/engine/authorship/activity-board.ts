import { appendFileSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { replaceFile } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { isInside } from '../../platform/paths.ts'
import { type OwnedFile, SELF, sweep } from '../../platform/processes.ts'
import { seal, unseal } from '../../platform/sealed-line.ts'
import type { Write } from '../ledger/records.ts'

/** What the board says of a window, an edit or a recall. */
export interface Activity {
  readonly id: string
  readonly sessionId: string
  /** The folder, or the one path, that it may write. */
  readonly path: string
  readonly from: number
  readonly to?: number
  /** What an edit or a recall wrote. */
  readonly writes?: readonly Write[]
}

/** No window is open for longer, so none can overlap an older activity. */
const KEEP_MS = 6 * 60 * 60 * 1000
const PRUNE_EVERY = 1000
/** The file system stamps a change with a clock that lags the process's by up to a tick. */
const CLOCK_LAG_MS = 20

/** A recall may write many thousands of paths, and each of them comes up as a difference. */
const writesByPath = new WeakMap<Activity, Map<string, Write>>()

export function writeOf(activity: Activity, path: string): Write | undefined {
  const writes = writesByPath.get(activity) ?? new Map(activity.writes?.map((write) => [write.path, write]))
  writesByPath.set(activity, writes)
  return writes.get(path)
}

/** Whether an activity may write `path`, and had begun by the time of a change to it. */
export function mayHaveWritten(activity: Activity, path: string, changedAt = activity.from): boolean {
  const reaches = isInside(activity.path, path) || writeOf(activity, path) !== undefined
  return reaches && activity.from - CLOCK_LAG_MS <= changedAt
}

function parse(file: string): Activity[] {
  const lines = unlessMissing(() => readFileSync(file, 'utf8'))?.split('\n') ?? []
  const activities = lines.flatMap((line) => unseal<Activity>(line) ?? [])
  return [...new Map(activities.map((activity) => [activity.id, activity])).values()]
}

function ended(activities: Activity[], time: number): Activity[] {
  return activities.map((activity) => ({ ...activity, to: activity.to ?? time }))
}

/** Tells the DSH processes of one home when each other's sessions write. Each appends to a file of its own. */
export class ActivityBoard {
  private readonly folder: string
  private readonly file: string
  /** This process's windows. Its edits and recalls reach its workspaces through `KnownWrites`. */
  private own: Activity[] = []
  private readonly parsed = new Map<string, { version: string; activities: Activity[] }>()
  private readonly onError: (error: unknown) => void
  /** What could not be written goes with the next post. */
  private unposted = ''
  private posted = 0

  constructor(folder: string, onError: (error: unknown) => void) {
    this.onError = onError
    this.folder = folder
    this.file = join(folder, SELF)
    // What an earlier worker of this process left open ended with it.
    this.prune((activities) => ended(activities, Date.now()))
  }

  /** Posts the start of an activity, and gives the function that posts its end. */
  begin(start: Pick<Activity, 'sessionId' | 'path'>, kind: 'window' | 'edit'): (writes?: Activity['writes']) => void {
    const activity = { ...start, id: crypto.randomUUID(), from: Date.now() }
    this.post(activity)
    if (kind === 'window') this.own.push(activity)
    return (writes) => {
      const done = { ...activity, to: Date.now(), writes }
      this.own = this.own.map((other) => (other === activity ? done : other))
      // Until a window's end is posted, other processes only doubt more, so the agent need not wait for it.
      if (kind === 'window') setImmediate(() => this.post(done))
      else this.post(done)
    }
  }

  /** The activities that had not ended by `time`, but for this process's edits and recalls. */
  since(time: number): Activity[] {
    return [...this.own, ...this.read((owner) => owner !== SELF)].filter(({ to }) => (to ?? time) >= time)
  }

  /** The sessions that were at work on `path` at `time`. */
  sessionsAt(path: string, time: number): string[] {
    const wasAtWork = (each: Activity): boolean => mayHaveWritten(each, path, time) && (each.to ?? time) + 1 >= time
    return this.read(() => true).flatMap((activity) => (wasAtWork(activity) ? activity.sessionId : []))
  }

  private read(isWanted: (owner: string) => boolean): Activity[] {
    const statOf = (name: string) => statSync(join(this.folder, name), { throwIfNoEntry: false })
    const isLeftover = ({ name, alive }: OwnedFile): boolean =>
      !alive && (statOf(name)?.mtimeMs ?? 0) < Date.now() - KEEP_MS
    return sweep(this.folder, 0, isLeftover).flatMap(({ name: owner, alive }) => {
      const file = join(this.folder, owner)
      const stat = isWanted(owner) && statOf(owner)
      if (!stat) return []
      const version = `${stat.ino}:${stat.size}`
      let known = this.parsed.get(owner)
      if (known?.version !== version) known = { version, activities: parse(file) }
      this.parsed.set(owner, known)
      return alive ? known.activities : ended(known.activities, stat.mtimeMs)
    })
  }

  private post(activity: Activity): void {
    this.unposted += `\n${seal(activity)}\n`
    try {
      appendFileSync(this.file, this.unposted, { mode: 0o600 })
      this.unposted = ''
      if (++this.posted % PRUNE_EVERY === 0) this.prune((activities) => activities)
    } catch (error) {
      this.onError(error)
    }
  }

  private prune(amend: (activities: Activity[]) => Activity[]): void {
    const recent = (activity: Activity): boolean => (activity.to ?? Date.now()) > Date.now() - KEEP_MS
    this.own = this.own.filter(recent)
    const posted = parse(this.file)
    if (posted.length > 0) replaceFile(this.file, amend(posted).filter(recent).map(seal).join('\n'))
  }
}
