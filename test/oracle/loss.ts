import { type Event, type History, pathTo } from './history.ts'
import { differingKeys } from './repository.ts'
import { type Count, Fault, type Result } from './result.ts'
import { allLines, less } from './snapshot.ts'

const removedFrom = ({ before, after }: Event, path: string) => less(before.get(path)?.lines, after.get(path)?.lines)
const removedBy = (event: Event): string[] => event.changed.flatMap((path) => removedFrom(event, path))

/** The lines that are not this move's to bring back. */
function exemptLines({ events, owed }: History, { move }: Result): string[] {
  const staying = pathTo(move.head).filter((node) => !move.left.includes(node))
  return events.flatMap((event) => {
    const { actor, step, changed, repositories } = event
    // The user took it out, or a step that stays did, whose own recall must bring it back.
    if (actor === 'user' || staying.includes(step)) return removedBy(event)
    // A switch or an undo need not offer again what the user has left behind once.
    if (!step) return move.operation ? event.offered : []
    // Git still has what it replaced in a clean file. Whether that must come back is for the goal to say.
    const isInGit = (path: string) =>
      differingKeys(...repositories).length > 0 && !repositories[0]?.status.some((line) => line.endsWith(path))
    // Where a switch has left another branch's version, this step's change is not on the disk.
    const paths = changed.filter((path) => owed.has(path) || isInGit(path))
    // A line of the user's that first shows in a step was fetched from git.
    return [...paths.flatMap((path) => removedFrom(event, path)), ...event.written]
  })
}

/** What the move displaced is in the quarantine, and what its steps destroyed of the user's can be had back. */
export function checkNothingLost(history: History, result: Result, count: Count): void {
  const { move, tree, quarantined, offered } = result
  const texts = new Set([...quarantined, ...[...tree.values()].map(({ text }) => text)])
  for (const [path, { kind, text }] of history.tree)
    if (kind !== 'folder' && !texts.has(text)) throw new Fault('displaced bytes lost', path)
  if (move.path) return

  const held = [...allLines(tree.values()), ...offered, ...quarantined.flatMap((text) => text.match(/u\d+/g) ?? [])]
  const exempt = exemptLines(history, result)
  for (const event of history.events.filter(({ step }) => move.left.includes(step))) {
    const destroyed = less(removedBy(event), [...allLines(event.after.values()), ...exempt])
    for (const line of destroyed.filter((each) => /^u\d+$/.test(each))) {
      count('destroyed lines')
      if (!held.includes(line)) throw new Fault("user's text lost", `${line}, which ${event.step.key} destroyed`)
    }
  }
}
