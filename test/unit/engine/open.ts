import { scratch } from '../../rig/lifetime.ts'
import { type Tree, workspace } from '../../rig/tree.ts'
import { type Limits, later, Rig, stall } from './store-rig.ts'

const rigs: Rig[] = []

export function open(root: string, limits?: Limits, home = scratch('home')): Rig {
  const rig = new Rig(home, root, limits)
  rigs.push(rig)
  return rig
}

export async function scanned(tree: Tree, limits?: Limits): Promise<Rig> {
  const rig = open(workspace(tree), limits)
  await rig.baseline.scan()
  return rig
}

/** Saves all that the rig has seen, and gives the one of the next process, which has yet to scan. */
export async function restarted(rig: Rig, limits?: Limits): Promise<Rig> {
  await later(1000, () => rig.baseline.scan())
  await later(1000, () => rig.baseline.save())
  rig.close()
  // The tests put the clock ahead to have every ctime trusted, so what follows must not share a tick with what was.
  stall(5)
  return open(rig.root, limits, rig.home)
}

export function closeAll(): void {
  for (const rig of rigs.splice(0)) rig.close()
}

export function manyFiles(folder: string, count: number): Tree {
  return Object.fromEntries(Array.from({ length: count }, (_, i) => [`${folder}/${i}.txt`, `${folder} ${i}`]))
}
