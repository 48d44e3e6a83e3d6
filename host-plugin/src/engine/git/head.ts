import { readFileSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'

function read(path: string): string | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8').trim() : undefined
  } catch {
    // HEAD only feeds a note, so a repository that cannot be read counts as none.
    return undefined
  }
}

/** The commit that HEAD names in the repository around `folder`, or its branch before the first commit. Needs no git. */
export function gitHead(folder: string): string | undefined {
  const pointer = read(join(folder, '.git'))?.replace(/^gitdir:\s*/, '')
  const gitDir = resolve(folder, pointer ?? '.git')
  const head = read(join(gitDir, 'HEAD'))
  if (head === undefined) return dirname(folder) === folder ? undefined : gitHead(dirname(folder))
  if (!head.startsWith('ref: ')) return head
  const ref = head.slice('ref: '.length)
  const common = resolve(gitDir, read(join(gitDir, 'commondir')) ?? '.')
  const packed = (): string | undefined =>
    read(join(common, 'packed-refs'))
      ?.split('\n')
      .find((line) => line.endsWith(` ${ref}`))
      ?.split(' ')[0]
  return read(join(common, ref)) ?? packed() ?? ref
}
