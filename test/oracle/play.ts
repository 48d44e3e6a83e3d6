import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import type { PlanOptions } from '../../host-plugin/src/protocol/index.ts'
import { type Tree, writeTree } from '../rig/tree.ts'
import type { Driver } from './driver.ts'
import { type Event, History, type Move, type Node } from './history.ts'
import { type Count, Fault, judge, owedAfter, type Preview } from './judge.ts'
import type { Shell } from './shell.ts'
import { differingPaths, isUnder, linesOf, takeSnapshot } from './snapshot.ts'

// A script is a list of lines. One that makes no sense where it stands does nothing, so any line can be left out.
//
//   send                        A new message. A step of the agent's sends one by itself where no turn is running.
//   agent <command>             The agent's shell. `put`, `add` and `sub` are in shell.ts.
//   write <path>: <line>…       The agent's edit tool.
//   user <command>
//   restart
//   recall <n> | switch <n> | undo
//
// A move may be followed by `exact`, `tick` (every conflict) and `untick=<i>` (the ith tick box, counted round).

/** Each script starts here. Lines that start with `u` are the user's, and with `a` the agent's. */
const START: Tree = {
  'src/main.js': 'u1\nu2\nu3\nu4\nu5\nu6\n',
  'src/lib/util.js': 'u7\nu8\nu9\nu10\n',
  '文 档/notes.md': 'u11\nu12\nu13\n',
  'keep.txt': 'u14\n',
  'logo.bin': '\0u15',
}

export interface Stage {
  /** A folder for this script alone. The workspace is in it. */
  readonly root: string
  readonly cwd: string
  readonly shell: Shell
  readonly history: History
}

export interface Setting {
  /** Where workspaces are made. */
  readonly folder: string
  readonly shell: Shell
  driver(stage: Stage): Promise<Driver>
}

/** A fixed list, or a generator that looks at the disk before each line. */
export type Script = (history: History) => Iterable<string>

export interface Failure {
  readonly rule: string
  readonly message: string
  /** The lines that ran. */
  readonly lines: string[]
  /** The same, each move with what its preview showed. */
  readonly trace: string[]
}

function quarantinedTexts(folder: string): string[] {
  const entries = existsSync(folder) ? readdirSync(folder, { recursive: true, withFileTypes: true }) : []
  return entries.flatMap((entry) =>
    entry.isFile() && entry.name !== 'manifest.json' ? readFileSync(join(entry.parentPath, entry.name), 'latin1') : [],
  )
}

function summary({ rows, units, coverage }: Preview): string {
  const left = (item: { ticked: boolean }) => (item.ticked ? '' : ' (left)')
  const items = [
    ...units.map((unit) => `${unit.kind} unit ${unit.label}${left(unit)}`),
    ...rows.map((row) => `${row.action} ${row.label}${left(row)}`),
  ]
  return `${coverage.verdict}: ${items.join(', ')}`
}

/** What the user chooses, having seen the default plan. */
function optionsOf(flags: string[], { rows, units }: Preview): PlanOptions {
  const options: PlanOptions = flags.includes('exact') ? { exact: true } : {}
  const loose = rows.filter((row) => !row.unit && row.action !== 'gap').map((row) => ({ ...row, id: row.path }))
  const boxes = [...units.filter((unit) => unit.tickable), ...loose]
  const ids = (ticked: boolean) => boxes.filter((box) => box.ticked === ticked).map(({ id }) => id)
  if (flags.includes('tick') && ids(false).length > 0) options.tick = ids(false)
  const picks = flags.flatMap((flag) => /^untick=(\d+)$/.exec(flag)?.[1] ?? [])
  if (picks.length > 0 && ids(true).length > 0)
    options.untick = picks.map((pick) => ids(true)[+pick % ids(true).length])
  return options
}

class Player {
  readonly trace: string[] = []
  readonly #stage: Stage
  readonly #driver: Driver
  readonly #count: Count
  #isTurnRunning = false

  constructor(stage: Stage, driver: Driver, count: Count) {
    this.#stage = stage
    this.#driver = driver
    this.#count = count
  }

  async take(line: string): Promise<void> {
    const { history, shell, cwd } = this.#stage
    const [verb, ...words] = line.split(' ')
    const rest = words.join(' ')
    this.trace.push(line)
    this.#count('steps')
    if (verb === 'send') await this.#send()
    else if (verb === 'agent') await this.#step('bash', (step) => this.#driver.shell(step, rest))
    else if (verb === 'write') await this.#write(...rest.split(/: ?/))
    else if (verb === 'user') {
      await this.#driver.settle()
      await shell.run(cwd, rest)
      this.#record('user')
    } else if (verb === 'restart') {
      this.#isTurnRunning = false
      await this.#driver.restart()
    } else if (verb === 'recall') {
      const message = history.messages[+words[0] - 1] ?? history.messages.at(-1)
      if (message) await this.#move(history.recallOf(message), words)
    } else if (verb === 'switch' || verb === 'undo') {
      const operation =
        verb === 'undo' ? history.undoable : (history.branches[+words[0] - 1] ?? history.branches.at(-1))
      if (operation) await this.#move(history.returnTo(verb, operation), words)
    } else throw new Error(`No such line: ${line}`)
  }

  async #send(): Promise<void> {
    this.#isTurnRunning = true
    await this.#driver.send(this.#stage.history.append())
  }

  async #step(tool: string, act: (step: Node) => Promise<void>): Promise<void> {
    if (!this.#isTurnRunning) await this.#send()
    const step = this.#stage.history.append(tool)
    await act(step)
    this.#record('agent', step)
  }

  async #write(path: string, lines: string): Promise<void> {
    const inTheWay = [...this.#stage.history.tree].some(
      ([other, { kind }]) => isUnder(other, path) && kind !== (other === path ? 'file' : 'folder'),
    )
    if (!inTheWay)
      await this.#step('write', (step) => this.#driver.write(step, path, `${lines.replaceAll(' ', '\n')}\n`))
  }

  #record(actor: Event['actor'], step?: Node): void {
    const { history, cwd } = this.#stage
    const after = takeSnapshot(cwd)
    const changed = differingPaths(history.tree, after)
    history.owed = new Map([...history.owed].map(([path, from]) => [path, changed.includes(path) ? 'unknown' : from]))
    history.record({ actor, step, after })
  }

  async #move(move: Move, flags: string[]): Promise<void> {
    const { history, cwd } = this.#stage
    const driver = this.#driver
    this.#isTurnRunning = false
    const first = await driver.preview(move, {})
    const options = optionsOf(flags, first)
    const preview = Object.keys(options).length > 0 ? await driver.preview(move, options) : first
    this.trace.push(`  # ${summary(preview)}`)
    const offers = preview.rows.flatMap(({ ticked, after }) => (!ticked && after.kind === 'file' ? after.hash : []))
    const offered = (await Promise.all(offers.map(driver.content))).flatMap((bytes) =>
      linesOf(bytes.toString('latin1')),
    )
    const id = await preview.confirm()

    const isForced = (row: Preview['rows'][number]) =>
      options.exact || (row.action === 'rescue' ? !row.ticked : row.action === 'conflict' && row.ticked)
    const forced = new Set(
      [...(options.exact ? first.rows : []), ...preview.rows].filter(isForced).map(({ label }) => label),
    )
    const tree = takeSnapshot(cwd)
    const result = { move, options, preview, tree, offered, forced, quarantined: quarantinedTexts(driver.quarantine) }
    for (const what of ['moves', `verdicts, ${preview.coverage.verdict}`]) this.#count(what)
    judge(history, result, this.#count)

    if (move.kind === 'undo') move.operation.undone = true
    history.operations.push({
      id,
      kind: move.kind,
      head: history.head,
      place: history.place,
      nodes: history.nodes.length,
    })
    history.owed = owedAfter(history, result)
    history.head = move.head
    history.record({ actor: 'move', after: tree, forced })
  }
}

/** Plays a script in a new workspace, up to its first fault. */
export async function play(setting: Setting, script: Script, count: Count = () => {}): Promise<Failure | undefined> {
  const root = mkdtempSync(join(setting.folder, 's'))
  const cwd = join(root, 'work')
  writeTree(cwd, START)
  const stage = { root, cwd, shell: setting.shell, history: new History(takeSnapshot(cwd)) }
  const driver = await setting.driver(stage)
  const player = new Player(stage, driver, count)
  const lines: string[] = []
  let error: Error | undefined
  try {
    for (const line of script(stage.history)) {
      lines.push(line)
      await player.take(line)
    }
  } catch (thrown) {
    error = thrown as Error
  }
  const [reported] = await driver.close()
  if (reported) error ??= new Fault('error reported', reported)
  rmSync(root, { recursive: true })
  if (!error) return undefined
  const { trace } = player
  if (error instanceof Fault) return { rule: error.rule, message: error.message, lines, trace }
  return { rule: `threw ${'code' in error ? error.code : error.name}`, message: `${error.stack}`, lines, trace }
}
