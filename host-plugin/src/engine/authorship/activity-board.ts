import { appendFileSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { replaceFile } from '../../platform/durable.ts'
import { unlessMissing } from '../../platform/errno.ts'
import { isAlive, SELF } from '../../platform/processes.ts'
import { seal, unseal } from '../../platform/sealed-line.ts'
import type { Activity } from './authorship.ts'

/** No window is open for longer, so none can overlap an older activity. */
const KEEP_MS = 6 * 60 * 60 * 1000
const PRUNE_EVERY = 1000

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
  /** This process's windows and recalls. Its edits reach its baselines directly. */
  private own: Activity[] = []
  private readonly foreign = new Map<string, { version: string; activities: Activity[] }>()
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
      this.post(done)
    }
  }

  /** Every process's activities that had not ended by `time`. */
  since(time: number): Activity[] {
    const all = [this.own]
    for (const owner of readdirSync(this.folder)) {
      const file = join(this.folder, owner)
      const stat = owner === SELF ? undefined : statSync(file, { throwIfNoEntry: false })
      if (!stat) continue
      const alive = isAlive(owner.split('.')[0] ?? '')
      if (!alive && stat.mtimeMs < Date.now() - KEEP_MS) rmSync(file, { force: true })
      const version = `${stat.ino}:${stat.size}`
      let known = this.foreign.get(owner)
      if (known?.version !== version) known = { version, activities: parse(file) }
      this.foreign.set(owner, known)
      all.push(alive ? known.activities : ended(known.activities, stat.mtimeMs))
    }
    return all.flatMap((activities) => activities.filter((activity) => (activity.to ?? time) >= time))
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
