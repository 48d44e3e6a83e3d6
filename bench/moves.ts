import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, renameSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { ancestorsOf } from '../host-plugin/src/platform/paths.ts'
import { bash, type Step } from '../test/rig/index.ts'
import { type Arena, asRepository, contentsOf, PAUSE_MS, shellEdit } from './arena.ts'
import { moveByCommand, moveBySocket } from './host.ts'
import { count, interleaved, ms, row, timed, times } from './report.ts'
import { halfOf, spread, type Tree } from './trees.ts'

// The moves that are more than a recall of edits: of a renamed folder, of git's state, and of one turn alone.

const RENAMED_FILES = 1000
/** Git would otherwise leave its own clean-up running, and the recall would have to stop that. */
const SETTINGS = '-c gc.auto=0 -c user.name=a -c user.email=a@example.invalid'
const COMMIT = `git checkout -qb feature && git ${SETTINGS} commit -qam work`

/** Plays a turn and takes it back, by the command and on the socket. `state` must then be as it was. */
function takingBack({ ours }: Arena, kind: 'recall' | 'revert', turn: (round: number) => Turn) {
  const { host, session } = ours
  const trial = (move: () => Promise<number>) => async (round: number) => {
    const { steps, state } = turn(round)
    const before = state()
    await host.turn(session, ...steps)
    assert.notDeepEqual(state(), before)
    await sleep(PAUSE_MS)
    const time = await move()
    assert.deepEqual(state(), before)
    return time
  }
  return {
    command: trial(() => timed(() => moveByCommand(session, kind === 'revert' ? 'revert 1' : '1'))),
    socket: trial(async () => (await moveBySocket(session, kind)).apply),
  }
}

interface Turn {
  readonly steps: Step[]
  state(): unknown
}

const both = ({ command, socket }: Record<'command' | 'socket', number>): string =>
  `${ms(command)} by the command, ${ms(socket)} on the socket`

/** The folder whose number of files is nearest to `RENAMED_FILES`. */
function folderToRename({ names }: Tree): [folder: string, files: number] {
  const sizes = new Map<string, number>()
  for (const folder of names.flatMap(ancestorsOf)) sizes.set(folder, (sizes.get(folder) ?? 0) + 1)
  const distance = ([, files]: [string, number]): number => Math.abs(files - RENAMED_FILES)
  const [nearest] = [...sizes]
    .filter(([folder]) => dirname(folder) !== folder)
    .sort((a, b) => distance(a) - distance(b))
  return nearest ?? assert.fail('The tree has no folder.')
}

async function renamedFolder(arena: Arena, rounds: number): Promise<void> {
  const { tree, git } = arena
  const [folder, files] = folderToRename(tree)
  const [from, to] = [join(tree.root, folder), join(tree.root, 'renamed')]
  const turn = (): Turn => ({ steps: [bash(`mv '${folder}' renamed`)], state: () => [from, to].map(existsSync) })
  const time = await interleaved(rounds, {
    ...takingBack(arena, 'recall', turn),
    async git() {
      const checkpoint = await git.api.capture()
      renameSync(from, to)
      await git.api.capture()
      return timed(() => git.api.restore(checkpoint))
    },
  })
  row(
    `Recall of a renamed folder of ${count(files)} files`,
    both(time),
    `git ${ms(time.git)}: ${times(time.git / time.command)}`,
  )
}

export async function moves(arena: Arena): Promise<void> {
  const { tree, settings } = arena
  const rounds = Math.ceil(settings.rounds / 2)
  const edit = (round: number): Turn => {
    const names = spread(halfOf(tree, 'measured'), 10, round)
    return { steps: [shellEdit(tree, names)], state: () => contentsOf(tree, names) }
  }
  row('Revert of a turn of 10 files', both(await interleaved(rounds, takingBack(arena, 'revert', edit))))

  await arena.git.api.capture()
  const removeRepository = asRepository(arena)
  const branches = (): string => execFileSync('git', ['branch', '-v'], { cwd: tree.root, encoding: 'utf8' })
  const commit = (round: number): Turn => {
    const { steps, state } = edit(round)
    return { steps: [...steps, bash(COMMIT)], state: () => [state(), branches()] }
  }
  row(
    'Recall of 10 files with their branch and commit',
    both(await interleaved(rounds, takingBack(arena, 'recall', commit))),
  )
  removeRepository()

  await renamedFolder(arena, rounds)
}
