import assert from 'node:assert/strict'
import { createHash } from 'node:crypto'
import { globSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { CallControl } from '../../../host-plugin/src/engine/apply/transactions.ts'
import { createEngine, type Engine, type EngineOptions } from '../../../host-plugin/src/engine/engine.ts'
import type { CallSite, SessionRef } from '../../../host-plugin/src/engine/ledger/records.ts'
import type { FileView } from '../../../host-plugin/src/engine/plan/file-side.ts'
import type { ChangeSelection } from '../../../host-plugin/src/engine/plan/selection.ts'
import { type Layout, layoutOf } from '../../../host-plugin/src/platform/layout.ts'
import { newOperationId, type PlanOptions, unitText } from '../../../host-plugin/src/protocol/index.ts'
import { scratch } from '../../rig/lifetime.ts'
import { readTexts, readTree, type Tree, type TreeEntry, workspace, writeTree } from '../../rig/tree.ts'

export const UNWATCHED: CallControl = { signal: new AbortController().signal, onProgress() {} }

export const sha256 = (bytes: string | Uint8Array): string => createHash('sha256').update(bytes).digest('hex')

/** An item that must be there. */
export const nth = <T>(list: readonly T[], index = 0): T => list[index] ?? assert.fail(`There is no item ${index}.`)

/** Each row as `<label> <action>`, with ` (left)` if it is not ticked. */
export function rowsOf({ rows }: Pick<FileView, 'rows'>): string[] {
  return rows.map(({ label, action, ticked }) => `${label} ${action}${ticked ? '' : ' (left)'}`)
}

/** The units in the user's words, the rows that are in none, and then the verdict with the kinds of its reasons. */
export function summary({ rows, units, coverage }: Pick<FileView, 'rows' | 'units' | 'coverage'>): string[] {
  return [
    ...units.map((unit) => unitText('en', unit)),
    ...rowsOf({ rows: rows.filter((row) => !row.unit) }),
    [coverage.verdict, ...coverage.reasons.map(({ kind }) => kind)].join(' '),
  ]
}

/** Fails unless each file of `tree` has its bytes somewhere in the workspace or in the quarantine. */
export function assertNothingLost(tree: Record<string, TreeEntry>, cwd: string, quarantine: string): void {
  const hashes = (entries: TreeEntry[]) => entries.flatMap((entry) => ('bytes' in entry ? sha256(entry.bytes) : []))
  const kept = globSync('*/', { cwd: quarantine }).map((folder) => join(quarantine, folder))
  const held = new Set([cwd, ...kept].flatMap((folder) => hashes(Object.values(readTree(folder)))))
  const lost = Object.entries(tree).flatMap(([name, entry]) =>
    hashes([entry]).every((hash) => held.has(hash)) ? [] : name,
  )
  assert.deepEqual(lost, [], 'These are in neither the workspace nor the quarantine.')
}

/** One session on an engine. It makes the calls that DSH's thread would, with a list for a conversation. */
export class Agent {
  readonly desk: Desk
  readonly ref: SessionRef
  readonly messages: { key: string; time: number; calls: ChangeSelection['calls'][number][] }[] = []
  /** Those not undone, each with the number of messages sent by then. */
  readonly operations: { id: string; sent: number }[] = []

  constructor(desk: Desk, fork?: SessionRef['fork']) {
    this.desk = desk
    this.ref = { id: `session-${crypto.randomUUID()}`, cwd: desk.cwd, fork }
  }

  /** Gives the message's index. */
  async send(): Promise<number> {
    const key = `message-${this.messages.length}`
    this.messages.push({ key, time: Date.now(), calls: [] })
    await this.desk.engine.prepare(this.ref, key)
    return this.messages.length - 1
  }

  /** Opens a window, and gives the function that closes it and waits for its record. */
  async open(): Promise<(job?: boolean) => Promise<void>> {
    const { engine } = this.desk
    const { site, proves } = this.call('bash')
    const id = await engine.openWindow(site)
    return async (job = false) => {
      engine.closeWindow(this.ref.id, id, proves, job)
      await engine.settle(this.ref.id)
    }
  }

  /** Runs a command, and goes on while the scan after it is still owed. */
  async hurry(change: () => unknown): Promise<void> {
    const { engine } = this.desk
    const { site, proves } = this.call('bash')
    const id = await engine.openWindow(site)
    change()
    engine.closeWindow(this.ref.id, id, proves, false)
  }

  async shell(change: Tree | (() => unknown)): Promise<void> {
    const close = await this.open()
    await (typeof change === 'function' ? change() : this.desk.write(change))
    await close()
  }

  async edit(name: string, bytes: string | Uint8Array): Promise<void> {
    const { engine } = this.desk
    const { site, proves } = this.call('write')
    const id = await engine.beginEdit(site, this.desk.path(name))
    this.desk.write({ [name]: bytes })
    engine.endEdit(id, proves, false)
  }

  selection(from: number, kind: ChangeSelection['kind'] = 'recall', before?: string): ChangeSelection {
    const range = this.messages.slice(from)
    const calls = range.flatMap((message) => message.calls)
    return { kind, before, calls, anchors: range.map(({ key }) => key), since: range[0]?.time ?? Date.now() }
  }

  plan(from = 0, options: PlanOptions = {}): Promise<FileView> {
    return this.desk.engine.plan(this.ref, { selection: this.selection(from), options, remote: false })
  }

  /** Commits the files, and leaves the journal for `closeJournal`, as when the conversation is still to move. */
  apply(selection: ChangeSelection, options: PlanOptions = {}, watcher = UNWATCHED, digest?: string) {
    const kind = selection.kind === 'undo' ? ('undo' as const) : ('recall' as const)
    const move = { kind, ref: '', from: '', operationId: newOperationId() }
    return this.desk.engine.apply(
      this.ref,
      { selection, options, remote: false, move, title: 'Title', digest },
      watcher,
    )
  }

  /** Previews a move, and confirms it. */
  async move(selection: ChangeSelection, options: PlanOptions = {}): Promise<FileView> {
    const { digest } = await this.desk.engine.plan(this.ref, { selection, options, remote: false })
    const { view, due } = await this.apply(selection, options, UNWATCHED, digest)
    this.desk.engine.closeJournal(due.operationId)
    if (selection.kind !== 'undo') this.operations.push({ id: due.operationId, sent: this.messages.length })
    return view
  }

  recall(from = 0, options: PlanOptions = {}): Promise<FileView> {
    return this.move(this.selection(from), options)
  }

  revert(index: number, limits: Pick<ChangeSelection, 'paths' | 'line'> = {}, options: PlanOptions = {}) {
    const { key, calls } = nth(this.messages, index)
    return this.move({ ...this.selection(index, 'revert'), anchors: [key], calls, ...limits }, options)
  }

  /** Goes to the branch that the latest operation left. */
  switchBack(options: PlanOptions = {}): Promise<FileView> {
    const { id, sent } = this.operations.at(-1) ?? assert.fail('No branch was left.')
    return this.move(this.selection(sent, 'switch', id), options)
  }

  undo(): Promise<FileView> {
    const { id, sent } = this.operations.pop() ?? assert.fail('Nothing to undo.')
    return this.move(this.selection(sent, 'undo', id))
  }

  private call(tool: string): { site: CallSite; proves: string[] } {
    const { key, calls } = this.messages.at(-1) ?? assert.fail('No message was sent.')
    calls.push({ key: `${key}/${calls.length}`, tool })
    const site = { session: this.ref, anchor: key, agentId: this.ref.id, tool }
    return { site, proves: calls.slice(-1).map((call) => call.key) }
  }
}

/** The worker's engine, on this thread, with a new home and workspace. */
export class Desk {
  readonly home = scratch('home')
  readonly layout: Layout = layoutOf(this.home)
  readonly cwd: string
  readonly agent: Agent
  /** What the engine would have printed. */
  readonly logged: string[] = []
  engine: Engine
  private options: EngineOptions
  private volume: string | undefined

  constructor(tree: Tree = {}, options: Partial<EngineOptions> = {}) {
    const limits = { maxFileBytes: 1 << 24, maxFiles: 10_000, maxStoreBytes: 1 << 28, retentionDays: 30 }
    this.cwd = workspace(tree)
    this.options = { dshHome: this.home, exclude: [], ...limits, ...options }
    this.engine = createEngine(this.options, (error) => this.logged.push(String(error)))
    this.agent = new Agent(this)
  }

  /** `meanwhile` runs with no engine open. */
  async restart(meanwhile?: () => void, options: Partial<EngineOptions> = {}): Promise<void> {
    await nextTurn()
    await this.engine.close()
    meanwhile?.()
    this.options = { ...this.options, ...options }
    this.engine = createEngine(this.options, (error) => this.logged.push(String(error)))
  }

  async close(): Promise<void> {
    await nextTurn()
    await this.engine.close()
    if (this.volume) rmSync(this.volume, { recursive: true })
  }

  path = (name: string): string => join(this.cwd, name)
  write = (tree: Tree): void => writeTree(this.cwd, tree)
  read = (name: string): Buffer => readFileSync(this.path(name))
  tree = (): Record<string, TreeEntry> => readTree(this.cwd)
  texts = (): Record<string, string> => readTexts(this.cwd)

  /** Linux only. */
  moveQuarantineToAnotherVolume(): void {
    this.volume = mkdtempSync('/dev/shm/rewind-test-')
    symlinkSync(this.volume, this.layout.quarantine)
  }

  /** The text of each quarantined file by its label, for each slot, newest first. */
  quarantined(): Record<string, string>[] {
    const { engine } = this
    return engine
      .quarantine()
      .map((slot) =>
        Object.fromEntries(slot.files.map((file) => [file.label, `${engine.quarantineRead(slot, file.name)}`])),
      )
  }
}

/** Call it in a `describe`. Each desk has had its first message, and is closed after its test. */
export function useDesks(): (tree?: Tree, options?: Partial<EngineOptions>) => Promise<Desk> {
  const desks: Desk[] = []
  afterEach(async () => {
    for (const desk of desks.splice(0)) await desk.close()
  })
  return async (tree, options) => {
    const desk = new Desk(tree, options)
    desks.push(desk)
    await desk.agent.send()
    return desk
  }
}

/** Rewrites each file of the store that `pattern` matches. */
export function damage(folder: string, pattern: string, change: (bytes: Buffer) => Buffer | string): void {
  const files = globSync(pattern, { cwd: folder }).map((name) => join(folder, name))
  assert.ok(files.length > 0)
  for (const file of files) writeFileSync(file, change(readFileSync(file)))
}
