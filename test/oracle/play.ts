import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { type Tree, writeTree } from '../rig/tree.ts'
import { owedAfter, owedAfterChange } from './aim.ts'
import type { Driver } from './driver.ts'
import { type Event, History, type Move, type Node } from './history.ts'
import { judge } from './judge.ts'
import { assertSound, readRepository, readStatus } from './repository.ts'
import { type Count, Fault, type Preview } from './result.ts'
import { moveOf, optionsOf } from './script.ts'
import type { Shell } from './shell.ts'
import { isUnder, linesOf, takeSnapshot } from './snapshot.ts'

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

/** The paths where the user has let the move drop their own changes. `first` is the plan with no option. */
function forcedPaths(first: Preview, { rows, units }: Preview, exact = false): Set<string> {
  const isForced = ({ action, ticked }: Preview['rows'][number]) => exact || action === (ticked ? 'conflict' : 'rescue')
  const labels = [...(exact ? first.rows : []), ...rows].filter(isForced).map(({ label }) => label)
  const hasGit = (some: Preview['units']) => some.some(({ kind, ticked }) => kind === 'git' && ticked)
  return new Set(hasGit(units) && !hasGit(first.units) ? [...labels, '.git'] : labels)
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
      await this.#record('user')
    } else if (verb === 'restart') {
      this.#isTurnRunning = false
      await this.#driver.restart()
    } else {
      const move = moveOf(history, verb, words)
      if (move) await this.#move(move, words)
    }
  }

  async #send(): Promise<void> {
    this.#isTurnRunning = true
    await this.#driver.send(this.#stage.history.append())
  }

  async #step(tool: string, act: (step: Node) => Promise<void>): Promise<void> {
    if (!this.#isTurnRunning) await this.#send()
    const step = this.#stage.history.append(tool)
    await act(step)
    await this.#record('agent', step)
  }

  async #write(path: string, lines: string): Promise<void> {
    const inTheWay = [...this.#stage.history.tree].some(
      ([other, { kind }]) => isUnder(other, path) && kind !== (other === path ? 'file' : 'folder'),
    )
    if (!inTheWay)
      await this.#step('write', (step) => this.#driver.write(step, path, `${lines.replaceAll(' ', '\n')}\n`))
  }

  async #record(actor: Event['actor'], step?: Node): Promise<void> {
    const { history, shell, cwd } = this.#stage
    const ranGit = this.trace.at(-1).includes('git ')
    const repository = await (ranGit ? readRepository(shell, cwd) : readStatus(shell, cwd, history.repository))
    const { changed } = history.record({ actor, step }, takeSnapshot(cwd), repository)
    history.owed = owedAfterChange(history.owed, changed)
  }

  async #move(move: Move, flags: string[]): Promise<void> {
    const { history, shell, cwd } = this.#stage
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

    const forced = forcedPaths(first, preview, options.exact)
    const [tree, repository] = [takeSnapshot(cwd), await readRepository(shell, cwd)]
    const quarantined = quarantinedTexts(driver.quarantine)
    const result = { move, options, preview, tree, repository, offered, forced, quarantined }
    const kind = move.hunk ? 'hunk revert' : move.path ? 'file revert' : `${move.node?.tool ? 'step ' : ''}${move.kind}`
    for (const what of ['moves', `moves, ${kind}`, `verdicts, ${preview.coverage.verdict}`]) this.#count(what)
    if (preview.units.some((unit) => unit.kind === 'rename' && unit.ticked)) this.#count('renames')
    judge(history, result, this.#count)
    if (preview.units.some((unit) => unit.kind === 'git' && unit.ticked) && repository) await assertSound(shell, cwd)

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
    history.record({ actor: 'move', move, forced, offered }, tree, repository)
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
