import { execFileSync } from 'node:child_process'
import { appendFileSync, copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { decode } from '../host-plugin/src/engine/plan/diff.ts'
import { Exclusions } from '../host-plugin/src/engine/scan/exclusions.ts'
import { scratch } from '../test/rig/index.ts'

/** A few native programs would otherwise be most of the bytes. */
const MAX_FILE_BYTES = 1 << 20

export interface Tree {
  readonly root: string
  readonly names: readonly string[]
  readonly bytes: number
}

/** The files that both engines cover, so that neither does less work than the other. */
function covered(source: string): string[] {
  const exclusions = new Exclusions(source, [], scratch('home'), [])
  const within = (folder: string): string[] =>
    readdirSync(join(source, folder), { withFileTypes: true })
      .sort((a, b) => (a.name < b.name ? -1 : 1))
      .flatMap((entry) => {
        const name = join(folder, entry.name)
        const path = join(source, name)
        if (entry.name.startsWith('.git') || exclusions.isPrivate(path)) return []
        if (entry.isDirectory()) return exclusions.isExcluded(path, entry.name, true) ? [] : within(name)
        return entry.isFile() && statSync(path).size <= MAX_FILE_BYTES ? name : []
      })
  return within('')
}

/** Writes what is waiting for the disk, so that the next engine to sync does not pay for it. */
export function drainDisk(): void {
  if (process.platform !== 'win32') execFileSync('sync')
}

/** Copies `size` files of `source` to `root`, where they are not yet. A repeated file gains a line, and so a new hash. */
export function buildTree(source: string, size: number, root: string): Tree {
  const originals = covered(source)
  if (originals.length === 0) throw new Error(`${source} holds no file to copy.`)
  let bytes = 0
  const names = Array.from({ length: size }, (_, index) => {
    const [copy, original] = [Math.floor(index / originals.length), originals[index % originals.length] as string]
    const name = join(`copy-${copy}`, original)
    const path = join(root, name)
    if (!existsSync(path)) {
      mkdirSync(dirname(path), { recursive: true })
      copyFileSync(join(source, original), path)
      if (copy > 0) appendFileSync(path, `\n// copy ${copy}\n`)
    }
    // Reading it spares whichever engine goes first a cold page cache.
    bytes += readFileSync(path).length
    return name
  })
  drainDisk()
  return { root, names, bytes }
}

/**
 * Every other file. Rewind doubts the agent's change to a file that others keep appending to, as that looks like a log.
 * So the agent that is measured edits one half, and stock DSH and git the other.
 */
export function halfOf(tree: Tree, editor: 'measured' | 'others'): Tree {
  return { ...tree, names: tree.names.filter((_, index) => index % 2 === (editor === 'measured' ? 0 : 1)) }
}

/** Up to `wanted` text files, spread evenly over the tree. Each `offset` gives others. */
export function spread({ root, names }: Tree, wanted: number, offset: number): string[] {
  const stride = Math.max(1, Math.floor(names.length / wanted))
  const picked: string[] = []
  for (let start = 0; start < names.length && picked.length < wanted; start += stride) {
    for (let step = 0; step < stride; step++) {
      const name = names[start + ((offset * 7 + step) % stride)]
      if (!name || !decode(readFileSync(join(root, name)))) continue
      picked.push(name)
      break
    }
  }
  return picked
}
