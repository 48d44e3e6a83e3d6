import type { PlanOptions } from '../../host-plugin/src/protocol/index.ts'
import type { History, Move } from './history.ts'
import type { Preview } from './result.ts'
import { hunksOf } from './snapshot.ts'

// A script is a list of lines. One that makes no sense where it stands does nothing, so any line can be left out.
//
//   send                     A new message. A step of the agent's sends one by itself where no turn is running.
//   agent <command>          The agent's shell. `put`, `add` and `sub` are in shell.ts.
//   write <path>: <line>…    The agent's edit tool.
//   user <command>
//   restart
//   recall <n>[.<k>]
//   revert <n>[.<k>] [file=<i> [hunk=<i>]]
//   switch <n>
//   undo
//
// A move may be followed by `exact`, `tick` (every box) and `untick=<i>`. Each <i> counts from 0, and wraps round.

/** The item that the flag `<name>=<i>` picks. */
function picked<T>(words: readonly string[], name: string, items: readonly T[]): T | undefined {
  const flag = words.find((word) => word.startsWith(`${name}=`))
  return flag === undefined ? undefined : items[Number(flag.slice(name.length + 1)) % items.length]
}

function revertOf(history: History, whole: Move, words: readonly string[]): Move {
  const steps = history.events.filter(({ step }) => whole.left.includes(step))
  const files = steps.flatMap(({ changed, before, after }) =>
    changed.filter((path) => [before, after].every((tree) => tree.get(path)?.kind !== 'folder')),
  )
  const path = picked(words, 'file', files)
  const [from, to] = [steps[0]?.before.get(path), steps[0]?.after.get(path)]
  const isText = [from, to].every((entry) => entry?.kind === 'file' && /^(\w+\n)+$/.test(entry.text))
  const hasHunks = steps.length === 1 && isText && from.mode === to.mode
  return { ...whole, path, hunk: hasHunks ? picked(words, 'hunk', hunksOf(from.lines, to.lines)) : undefined }
}

/** A number past the end of its list means the last. */
export function moveOf(history: History, verb: string, words: readonly string[]): Move | undefined {
  const [n, k] = (words[0] ?? '').split('.').map(Number)
  const nth = <T>(list: readonly T[], number: number) => list[number - 1] ?? list.at(-1)
  if (verb === 'switch' || verb === 'undo') {
    const operation = verb === 'undo' ? history.undoable : nth(history.branches, n)
    return operation && history.returnTo(verb, operation)
  }
  if (verb !== 'recall' && verb !== 'revert') throw new Error(`A script has no line "${verb}".`)
  const message = nth(history.messages, n)
  const node = (k && message && nth(history.stepsOf(message), k)) || message
  return node && (verb === 'recall' ? history.recallOf(node) : revertOf(history, history.revertOf(node), words))
}

/** What the user chooses, having seen the plan with no option. */
export function optionsOf(words: readonly string[], { rows, units }: Preview): PlanOptions {
  const loose = rows.filter((row) => !row.unit && row.action !== 'gap').map((row) => ({ ...row, id: row.path }))
  const boxes = [...units.filter((unit) => unit.tickable), ...loose]
  const ids = (ticked: boolean) => boxes.filter((box) => box.ticked === ticked).map(({ id }) => id)
  const unticked = picked(words, 'untick', ids(true))
  return {
    ...(words.includes('exact') && { exact: true }),
    ...(words.includes('tick') && ids(false).length > 0 && { tick: ids(false) }),
    ...(unticked && { untick: [unticked] }),
  }
}
