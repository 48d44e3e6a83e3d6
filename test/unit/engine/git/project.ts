import { createHash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { applyRepositories } from '../../../../host-plugin/src/engine/git/apply.ts'
import { reverseChange } from '../../../../host-plugin/src/engine/git/change.ts'
import { planRepositories } from '../../../../host-plugin/src/engine/git/plan.ts'
import { RepositoryWatcher } from '../../../../host-plugin/src/engine/git/watcher.ts'
import { gitText } from '../../../../host-plugin/src/protocol/git.ts'
import { scratch } from '../../../rig/lifetime.ts'
import { PROJECT, picture, readFiles, sh } from './shell.ts'

const same = (a, b) => (a && b ? a.equals(b) : a === b)

export function reversed(records) {
  return records.toReversed().map(({ id, changes, before, after, uncertain }) => {
    return { id, changes: changes.toReversed().map(reverseChange), before: after, after: before, uncertain }
  })
}

/** A real repository with the git unit around it. Its files go back whole or not at all, from copies in memory. */
export class Project {
  readonly base = realpathSync(scratch('git'))
  readonly top = join(this.base, 'project')
  readonly blobs = new Map<string, Buffer>()
  readonly content = {
    put: (bytes) => {
      const hash = createHash('sha256').update(bytes).digest('hex')
      this.blobs.set(hash, Buffer.from(bytes))
      return hash
    },
    keep: (bytes) => this.content.put(bytes),
    read: (hash) => this.blobs.get(hash),
  }
  /** What the agent did, and what the moves wrote. */
  readonly records = []
  readonly operations = []
  readonly quarantines: string[] = []
  readonly workspace: string
  readonly watcher: RepositoryWatcher

  constructor(setup = PROJECT, subfolder = '') {
    mkdirSync(this.top)
    sh(this.top, setup)
    this.workspace = join(this.top, subfolder)
    this.watcher = new RepositoryWatcher(this.workspace, this.content)
  }

  user(script: string): string {
    return sh(this.workspace, script)
  }

  picture() {
    return picture(this.workspace)
  }

  gitEntries(): string[] {
    const paths = ['', ...readFiles(this.workspace).keys()].map((path) => join(this.workspace, path, '.git'))
    return paths.filter((path) => existsSync(path))
  }

  /** Runs a script in a window, and gives the changes that the watcher saw. */
  agent(script: string, uncertain = false) {
    const [before, entries] = [readFiles(this.workspace), this.gitEntries()]
    this.watcher.skip(entries)
    this.user(script)
    const seen = [...this.watcher.look(entries), ...this.watcher.lookForNew(this.gitEntries())]
    const changes = JSON.parse(JSON.stringify(seen))
    this.records.push({ id: `r${this.records.length}`, changes, before, after: readFiles(this.workspace), uncertain })
    return changes
  }

  plan(options = {}, records = reversed(this.records), rest = {}) {
    const steps = records.flatMap(({ id, changes, uncertain, after }) => {
      const wanted = (path) => after.get(relative(this.workspace, path)) ?? undefined
      return changes.map((change) => ({ id, change, uncertain, wanted }))
    })
    const { workspace, content, quarantines } = this
    const isExcluded = (path) => path.includes('node_modules')
    return planRepositories(steps, { workspace, options, content, quarantines, isExcluded, renames: [], ...rest })
  }

  async rows(options = {}, locale = 'en'): Promise<string[]> {
    return (await this.plan(options)).flatMap(({ unit }) => (unit ? gitText(locale, unit) : []))
  }

  context() {
    const operationId = `op${this.operations.length}`
    const { workspace, content } = this
    const quarantine = join(this.base, 'quarantine', operationId)
    return { operationId, workspace, content, quarantine, quarantines: [...this.quarantines] }
  }

  /** Plans and applies. Gives the units. */
  async move(records, options = {}) {
    const plans = await this.plan(options, records)
    const writes = JSON.parse(JSON.stringify(plans.flatMap(({ write }) => write ?? [])))
    const wanted = readFiles(this.workspace)
    for (const record of records)
      for (const path of new Set([...record.before.keys(), ...record.after.keys()])) {
        const stays = plans.some(({ stays }) => stays.get(record.id)?.has(join(this.workspace, path)))
        if (stays || !same(wanted.get(path), record.before.get(path))) continue
        if (record.after.has(path)) wanted.set(path, record.after.get(path))
        else wanted.delete(path)
      }
    await this.apply(writes, () => this.writeFiles(wanted))
    return plans.flatMap(({ unit }) => unit ?? [])
  }

  async apply(writes, swapFiles) {
    const [before, context] = [readFiles(this.workspace), this.context()]
    await applyRepositories(writes, context, async () => swapFiles())
    this.quarantines.unshift(context.quarantine)
    this.operations.push({ id: context.operationId, changes: writes, before, after: readFiles(this.workspace) })
  }

  recall(options = {}) {
    return this.move(reversed(this.records), options)
  }

  /** Recalls with every unit ticked. */
  async force() {
    return this.recall({ tick: (await this.plan()).map(({ unit }) => unit?.id) })
  }

  undo() {
    return this.move(reversed(this.operations.slice(-1)))
  }

  /** Makes the agent's changes again, as a switch to their branch does. */
  redo() {
    return this.move(this.records)
  }

  writeFiles(wanted): void {
    const now = readFiles(this.workspace)
    for (const [name, bytes] of [...now].reverse()) {
      const path = join(this.workspace, name)
      if (!wanted.has(name) && (bytes || readdirSync(path).length === 0)) rmSync(path, { recursive: true })
    }
    for (const [name, bytes] of wanted) {
      const path = join(this.workspace, name)
      mkdirSync(bytes ? dirname(path) : path, { recursive: true })
      if (bytes && !same(bytes, now.get(name))) writeFileSync(path, bytes)
    }
  }
}
