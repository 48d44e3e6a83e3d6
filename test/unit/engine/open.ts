import { scratch } from '../../rig/lifetime.ts'
import { type Tree, workspace } from '../../rig/tree.ts'
import { type Limits, Rig } from './store-rig.ts'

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

export function closeAll(): void {
  for (const rig of rigs.splice(0)) rig.close()
}

export function manyFiles(folder: string, count: number): Tree {
  return Object.fromEntries(Array.from({ length: count }, (_, i) => [`${folder}/${i}.txt`, `${folder} ${i}`]))
}
