import { linkSync, mkdirSync, renameSync, rmSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { createFile, eachOverlapped, syncPaths } from '../host-plugin/src/platform/durable.ts'
import { timed } from './report.ts'
import { drainDisk, type Tree } from './trees.ts'

/**
 * The disk's share of a recall: keeps each file under a second name and replaces it, all durably. It has the bytes in
 * memory, and does no scan, plan, check or journal.
 */
export async function bareRestore({ root }: Tree, names: readonly string[], contents: Buffer[]): Promise<number> {
  const quarantine = `${root}.kept`
  const files = names.map((name, index) => ({
    path: join(root, name),
    kept: join(quarantine, name),
    bytes: contents[index] as Buffer,
  }))
  const time = await timed(async () => {
    const folders = new Set<string>()
    for (const { path, kept } of files) {
      if (!folders.has(dirname(kept))) mkdirSync(dirname(kept), { recursive: true })
      for (let folder = dirname(kept); folder.startsWith(quarantine); folder = dirname(folder)) folders.add(folder)
      linkSync(path, kept)
    }
    await Promise.all([
      syncPaths(folders),
      eachOverlapped(files, ({ path, bytes }) => createFile(`${path}.new`, (write) => write(bytes), { mode: 0o644 })),
    ])
    for (const { path } of files) renameSync(`${path}.new`, path)
    await syncPaths(files.map(({ path }) => dirname(path)))
  })
  rmSync(quarantine, { recursive: true })
  drainDisk()
  return time
}
