import { linkSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { timed } from './report.ts'
import { drainDisk, type Tree } from './trees.ts'

/**
 * The disk's share of a large recall, which syncs in the background: keeps each file under a second name and replaces
 * it. It has the bytes in memory, and does no scan, plan, check or journal.
 */
export async function bareRestore({ root }: Tree, names: readonly string[], contents: Buffer[]): Promise<number> {
  const quarantine = `${root}.kept`
  const time = await timed(async () => {
    for (const [index, name] of names.entries()) {
      const [path, kept] = [join(root, name), join(quarantine, name)]
      mkdirSync(dirname(kept), { recursive: true })
      linkSync(path, kept)
      writeFileSync(`${path}.new`, contents[index] as Buffer)
      renameSync(`${path}.new`, path)
    }
  })
  rmSync(quarantine, { recursive: true })
  drainDisk()
  return time
}
