import type { History } from './history.ts'
import type { Script } from './play.ts'
import { quote } from './shell.ts'
import { type Entry, hashOf, hunksOf, isUnder, type Snapshot } from './snapshot.ts'

// Few names, so that the two hands keep meeting.
const FILES = ['src/main.js', 'src/lib/util.js', 'src/lib/mine.js', 'keep.txt', 'junk.txt', 'out/new.js', 'app']
const FOLDERS = ['src', 'app', 'src/lib', 'out', 'out/lib']

/** Seeded choices. */
export class Dice {
  readonly #seed: string
  #throws = 0

  constructor(seed: string) {
    this.#seed = seed
  }

  below(bound: number): number {
    return Number.parseInt(hashOf(`${this.#seed} ${this.#throws++}`).slice(0, 8), 16) % bound
  }

  chance(percent: number): boolean {
    return this.below(100) < percent
  }

  pick<T>(items: readonly T[]): T | undefined {
    return items[this.below(items.length || 1)]
  }

  /** Draws again while the choice has nothing to give. */
  weighted<T>(choices: readonly (readonly [weight: number, make: () => T | undefined | false])[]): T {
    const all = choices.flatMap(([weight, make]) => Array<typeof make>(weight).fill(make))
    for (;;) {
      const made = this.pick(all)?.()
      if (made) return made
    }
  }
}

const isText = (entry: Entry | undefined): boolean => entry?.kind === 'file' && !entry.text.includes('\0')
const makeParent = (path: string): string =>
  path.includes('/') ? `mkdir -p ${quote(path.replace(/\/[^/]+$/, ''))}; ` : ''

/** Makes up what one hand does next, from what is on the disk. */
class Hand {
  readonly #dice: Dice
  readonly #history: History
  readonly #fresh: () => string

  constructor(dice: Dice, history: History, fresh: () => string) {
    this.#dice = dice
    this.#history = history
    this.#fresh = fresh
  }

  get #tree(): Snapshot {
    return this.#history.tree
  }

  /** More often than not, one that someone has just changed. */
  #path(fits: (entry: Entry, path: string) => boolean): string | undefined {
    const all = [...this.#tree].flatMap(([path, entry]) => (fits(entry, path) ? path : []))
    const recent = this.#history.events.slice(-4).flatMap(({ changed }) => changed)
    const hot = all.filter((path) => recent.some((other) => isUnder(path, other)))
    return this.#dice.pick(hot.length > 0 && this.#dice.chance(60) ? hot : all)
  }

  #with(
    fits: (entry: Entry, path: string) => boolean,
    command: (path: string, name: string) => string | undefined | false,
  ) {
    const name = this.#path(fits)
    return name && command(quote(name), name)
  }

  #text = (command: (path: string, name: string) => string | undefined | false) => this.#with(isText, command)
  #file = (command: (path: string, name: string) => string | undefined | false) =>
    this.#with(({ kind }) => kind !== 'folder', command)
  #folder = (command: (path: string, name: string) => string | undefined | false) =>
    this.#with(({ kind }) => kind === 'folder', command)
  #lines = (count: number) => Array.from({ length: count }, this.#fresh).join(' ')
  #lineOf = (name: string) => this.#dice.pick(this.#tree.get(name)?.lines.filter((line) => /^\w+$/.test(line)) ?? [])

  #changeLine = () =>
    this.#text((path, name) => {
      const old = this.#lineOf(name)
      const added = this.#dice.pick([this.#fresh(), this.#fresh(), this.#fresh(), `${old} ${this.#fresh()}`, ''])
      return old && `sub ${path} ${old} ${added}`.trim()
    })

  #create = () => {
    const name = this.#dice.pick(FILES)
    return `${this.#tree.has(name.replace(/\/[^/]+$/, '')) ? '' : makeParent(name)}put ${name} ${this.#lines(1 + this.#dice.below(3))}`
  }

  /** What either hand does. */
  #everyday() {
    const dice = this.#dice
    return [
      [24, this.#changeLine],
      [6, () => this.#text((path) => `echo ${this.#fresh()} >> ${path}`)],
      [10, this.#create],
      [7, () => this.#file((path) => `rm ${path}`)],
      [2, () => this.#folder((path) => `rm -rf ${path}`)],
      [2, () => this.#file((path) => `mv ${path} ${dice.pick(FILES)}`)],
      [
        1,
        () =>
          this.#with(
            ({ kind }) => kind !== 'link',
            (path) => `chmod ${dice.pick([700, 755])} ${path}`,
          ),
      ],
      [1, () => `printf '\\0${this.#fresh()}' > logo.bin`],
      [1, () => `mkdir -p ${dice.pick(FOLDERS)}`],
    ] as const
  }

  agentCommand(): string {
    const dice = this.#dice
    const backup = (path: string) => `rm -rf ${path}.bak; cp ${dice.pick(['-r', '-a'])} ${path} ${path}.bak`
    const isBackup = (_: Entry, path: string) => path.endsWith('.bak')
    const isOriginal = (entry: Entry, path: string) => entry.kind !== 'link' && !path.includes('.bak')
    const restore = (copy: string, name: string) => {
      const path = quote(name.slice(0, -'.bak'.length))
      return dice.pick([
        `rm -rf ${path} && mv ${copy} ${path}`,
        `rm -rf ${path} && cp -a ${copy} ${path}`,
        `mv ${path} swap && mv ${copy} ${path} && mv swap ${copy}`,
      ])
    }
    const rewrite = (path: string, name: string) => {
      const old = this.#lineOf(name)
      const keepTime = dice.chance(50) ? ` && touch -r ${path} tmp` : ''
      return old && `sed 's/^${old}$/${this.#fresh()}/' ${path} > tmp${keepTime} && mv tmp ${path}`
    }
    const move = (path: string) => {
      const to = dice.pick(FOLDERS)
      return !this.#tree.has(to) && `${makeParent(to)}mv ${path} ${to}`
    }
    return dice.weighted([
      ...this.#everyday(),
      [4, () => this.#text(rewrite)],
      [5, () => this.#folder((path, name) => !name.includes('.bak') && backup(path))],
      [2, () => this.#with(isOriginal, backup)],
      [24, () => this.#with(isBackup, restore)],
      [5, () => this.#folder(move)],
      [3, () => this.#folder((path) => `tar cf pack.tar ${path}`)],
      [16, () => this.#tree.has('pack.tar') && 'tar xf pack.tar'],
      [2, () => this.#folder((path) => `rm -rf ${path}; put ${path} ${this.#fresh()}`)],
      [1, () => this.#file((path) => `rm ${path}; mkdir ${path}; put ${path}/index.js ${this.#fresh()}`)],
      [1, () => this.#file((path) => `ln -sf nowhere-${this.#fresh()} ${path}`)],
    ])
  }

  agentWrite(): string {
    const name = this.#dice.chance(70) ? this.#path(isText) : undefined
    if (!name) return `write ${this.#dice.pick(FILES)}: ${this.#lines(2)}`
    const old = this.#lineOf(name)
    return `write ${name}: ${
      this.#tree
        .get(name)
        .lines.map((line) => (line === old ? this.#fresh() : line))
        .join(' ') || this.#fresh()
    }`
  }

  gitCommand(): string {
    const dice = this.#dice
    const { state, stashes } = this.#history.repository
    const branches = [...state.keys()].flatMap((key) => /^refs\/heads\/(.*)/.exec(key)?.[1] ?? [])
    const other = dice.pick(branches.filter((name) => state.get('HEAD') !== `ref: refs/heads/${name}`))
    const unfinished = { MERGE_HEAD: 'merge', CHERRY_PICK_HEAD: 'cherry-pick', 'rebase-merge': 'rebase' }
    const commit = () => `git commit -qam ${this.#fresh()}`
    return dice.weighted([
      ...Object.entries(unfinished).map(([key, verb]) => [15, () => state.has(key) && `git ${verb} --abort`] as const),
      [5, () => 'git add -A'],
      [5, () => this.#file((path) => `git add ${path}`)],
      [5, commit],
      [8, () => `${this.#changeLine() ?? ':'}; git add -A; ${commit()}`],
      [4, () => `git checkout -qb ${this.#fresh()}`],
      [6, () => other && `git checkout -q ${other}`],
      [4, () => this.#file((path) => `git checkout -- ${path}`)],
      [6, () => `git stash ${dice.pick(['-q', '-qu'])}`],
      [10, () => stashes.length > 0 && `git stash ${dice.pick(['pop', 'pop', 'drop'])}`],
      [4, () => `git reset -q ${dice.pick(['', '--hard', '--soft HEAD~', '--hard HEAD~'])}`],
      [7, () => other && `git ${dice.pick(['merge', 'merge', 'rebase', 'cherry-pick'])} ${other}`],
      [1, () => other && `git branch -D ${other}`],
      [1, () => `git commit -q --amend -m ${this.#fresh()}`],
      [1, () => `git tag ${this.#fresh()}`],
      [1, () => 'git checkout -q --detach'],
      [1, () => this.#file((path) => `git rm -qf ${path}`)],
      [1, () => this.#folder((path) => `git mv ${path} ${dice.pick(FOLDERS)}`)],
      [1, () => 'git clean -qfd'],
      [1, () => 'git pack-refs --all'],
    ])
  }

  userCommand(): string {
    return this.#dice.weighted([...this.#everyday(), [18, () => this.#reject()]])
  }

  /** Takes back by hand a file, or one hunk of it, that a recent step changed. */
  #reject(): string | undefined | false {
    const event = this.#dice.pick(this.#history.events.filter(({ step }) => step).slice(-3))
    const name = event && this.#dice.pick(event.changed)
    if (!name) return undefined
    const [was, is, path] = [event.before.get(name), this.#tree.get(name), quote(name)]
    if (!was) return is && `rm -r ${path}`
    if (!isText(was) || (is && !isText(is))) return undefined
    const hunk = is && this.#dice.pick(hunksOf(was.lines, is.lines))
    if (hunk?.added.length === 1) return `sub ${path} ${hunk.added[0]} ${hunk.removed.map(quote).join(' ')}`.trim()
    return `${is ? '' : makeParent(name)}put ${path} ${was.lines.map(quote).join(' ')}`
  }
}

export interface Mix {
  /** About how many lines a script has. */
  readonly length: number
  /** In a thousand lines. */
  readonly restarts: number
  /** Whether the workspace is a repository, on which both hands run git. */
  readonly git?: boolean
}

/** A repository with two branches that differ in one line. */
const REPOSITORY =
  'user git init -q -b main --template=; git add -A; git commit -qm first; ' +
  'git checkout -qb side; sub src/main.js u2 u16; git commit -qam side; git checkout -q main'

/** A random script, which is the same for the same seed as long as the product does the same. */
export function generate(seed: string, { length, restarts, git }: Mix): Script {
  return function* (history) {
    const dice = new Dice(seed)
    let serial = 100
    const [agent, user] = ['a', 'u'].map((letter) => new Hand(dice, history, () => `${letter}${++serial}`))
    const flags = () =>
      dice.pick(['', '', '', '', '', '', ' exact', ' tick', ` untick=${dice.below(6)}`, ` untick=${dice.below(6)}`])
    const among = (count: number) => 1 + dice.below(count)
    const target = (stepChance: number) => {
      const n = among(history.messages.length)
      const steps = history.stepsOf(history.messages[n - 1]).length
      return steps > 0 && dice.chance(stepChance) ? `${n}.${among(steps)}` : `${n}`
    }
    const part = () => dice.pick(['', '', ` file=${dice.below(6)}`, ` file=${dice.below(6)} hunk=${dice.below(6)}`])
    if (git) yield REPOSITORY
    for (let n = 0; n < length; n++) {
      if (dice.below(1000) < restarts) yield 'restart'
      // Moves are rare until there is something to move.
      const moves = n < length / 3 ? 0 : 1
      const line = dice.weighted([
        [8, () => 'send'],
        [26, () => `agent ${agent.agentCommand()}`],
        [4, () => `agent ${agent.agentCommand()}; ${agent.agentCommand()}`],
        [7, () => agent.agentWrite()],
        [24, () => `user ${user.userCommand()}`],
        [git ? 36 : 0, () => `agent ${agent.gitCommand()}`],
        [git ? 14 : 0, () => `user ${user.gitCommand()}`],
        [15 * moves, () => history.head && `recall ${target(35)}${flags()}`],
        [7 * moves, () => history.head && `revert ${target(65)}${part()}${flags()}`],
        [24 * moves, () => history.branches.length > 0 && `switch ${among(history.branches.length)}${flags()}`],
        [7 * moves, () => history.undoable && `undo${flags()}`],
      ])
      yield line
      if (line.startsWith('switch') && dice.chance(35)) yield 'switch 1'
      else if (/^(recall|revert|switch)/.test(line) && dice.chance(15)) yield 'undo'
    }
    yield `recall ${history.messages.length}`
    yield 'undo'
  }
}
