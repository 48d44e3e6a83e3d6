import { appendFileSync, cpSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { layoutOf, PARTS } from '../host-plugin/src/platform/layout.ts'
import { NODE } from '../scripts/paths.ts'
import { Child } from '../test/rig/child.ts'
import { bash, type Reply, read, type Session, say, scratch, workspace } from '../test/rig/index.ts'
import { Host } from './host.ts'
import { type Remote, remote } from './remote.ts'
import { count, interleaved, mb, ms, row, timed, times } from './report.ts'
import type { Settings } from './settings.ts'
import type { ShadowGit } from './shadow-git.ts'
import { drainDisk, type Tree } from './trees.ts'

const MOST_FIRST_CAPTURES = 3
/** Time for a person to read the answer, and for the work that follows an engine's answer to end. */
export const PAUSE_MS = 250

interface Git {
  readonly api: Remote<ShadowGit>
  readonly folder: string
  stop(): Promise<void>
}

export interface Player {
  readonly host: Host
  readonly session: Session
}

/** One tree that Rewind, git and stock DSH have each captured or opened. */
export interface Arena {
  readonly tree: Tree
  readonly settings: Settings
  readonly ours: Player
  readonly stock: Player
  readonly git: Git
  /** The first captures of git, and of stock DSH, which captures nothing. */
  readonly first: { readonly git: number; readonly stock: number }
  /** Puts the tree back as it was. */
  close(): Promise<void>
}

async function startGit({ root }: Tree): Promise<Git> {
  const folder = scratch('git')
  const child = new Child(NODE, [join(import.meta.dirname, 'git-process.ts'), folder, root], { env: process.env })
  const api = remote<ShadowGit>(() => child)
  await api.peakMemory()
  return { api, folder, stop: () => child.stop().then(() => rmSync(folder, { recursive: true })) }
}

/** Opens the tree in a DSH that has had one turn elsewhere. Gives the time until a first shell command has run. */
export async function enter(tree: Tree, tarball?: string, command = bash('true')): Promise<Player & { time: number }> {
  const host = await Host.start(tarball)
  await host.turn(await host.dsh.createSession(workspace({ a: '' })), read('a'), bash('true'))
  await host.probe.stall()
  const start = performance.now()
  const session = await host.dsh.createSession(tree.root)
  const [, next] = await host.turn(session, command, say('Done.'))
  return { host, session, time: (next?.receivedAt ?? Number.NaN) - start }
}

/** Makes the first captures, and reports them. */
export async function openArena(tree: Tree, settings: Settings): Promise<Arena> {
  const { tarball, rounds } = settings
  let [ours, git, original] = [undefined as Player | undefined, undefined as Git | undefined, '']
  const first = await interleaved(Math.min(Math.ceil(rounds / 2), MOST_FIRST_CAPTURES), {
    async git() {
      await git?.stop()
      git = await startGit(tree)
      const { api } = git
      return timed(async () => {
        original = await api.start()
      }).finally(drainDisk)
    },
    async ours() {
      await ours?.host.stop()
      const entered = await enter(tree, tarball)
      ours = entered
      return entered.time
    },
  })
  if (!ours || !git) throw new Error('There must be at least one round.')
  const stock = await enter(tree)
  const seeded = await startGit(tree)
  const seed = git.folder
  const seededTime = await timed(() => seeded.api.start(seed))
  await seeded.stop()
  const ratio = first.git / first.ours
  row('First capture, session and first shell step included', ms(first.ours), `git ${ms(first.git)}: ${times(ratio)}`)
  row(
    "The same, less stock DSH's time",
    ms(first.ours - stock.time),
    `stock DSH ${ms(stock.time)}; seeded git ${ms(seededTime)}`,
  )
  const arena: Arena = {
    tree,
    settings,
    first: { git: first.git, stock: stock.time },
    ours,
    stock,
    git,
    async close() {
      await Promise.all([this.ours.host.stop(), stock.host.stop()])
      await this.git.api.restore(original)
      await this.git.stop()
    },
  }
  reportStore(arena, 'the first capture')
  return arena
}

function sizeOf(folders: string[]): { bytes: number; allocated: number } {
  const stats = folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true, encoding: 'utf8' }).flatMap(
      (name) => statSync(join(folder, name), { throwIfNoEntry: false }) ?? [],
    ),
  )
  return {
    bytes: stats.reduce((sum, stat) => sum + (stat.isFile() ? stat.size : 0), 0),
    allocated: stats.reduce((sum, { blocks }) => sum + blocks * 512, 0),
  }
}

export function reportStore({ ours, git }: Arena, after: string): void {
  const layout = layoutOf(ours.host.dsh.home)
  const [own, theirs] = [sizeOf(PARTS.map((part) => layout[part])), sizeOf([git.folder])]
  const text = ({ bytes, allocated }: typeof own): string => `${mb(bytes)} (${count(allocated / 1e6)} on disk)`
  row(`Store after ${after}`, text(own), `git ${text(theirs)}`)
}

/** Makes the tree a git repository, until the function that it gives is called. */
export function asRepository({ tree, git }: Arena): () => void {
  const gitFolder = join(tree.root, '.git')
  cpSync(git.folder, gitFolder, { recursive: true })
  return () => rmSync(gitFolder, { recursive: true })
}

export const contentsOf = ({ root }: Tree, names: readonly string[]): Buffer[] =>
  names.map((name) => readFileSync(join(root, name)))

const newLine = (): string => `// ${crypto.randomUUID()}`

/** A shell command that adds a line to each of these files. */
export function shellEdit({ root }: Tree, names: readonly string[]): Reply {
  const list = `${root}.names`
  writeFileSync(list, names.map((name) => `${name}\n`).join(''))
  return bash(`while IFS= read -r name; do echo '${newLine()}' >> "$name"; done < ../${basename(list)}`)
}

/** The same change, made from outside DSH. */
export function directEdit({ root }: Tree, names: readonly string[]): void {
  const line = `${newLine()}\n`
  for (const name of names) appendFileSync(join(root, name), line)
}
