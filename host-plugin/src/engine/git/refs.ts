import { join } from 'node:path'
import { fromBytes, statOf } from '../../platform/paths.ts'
import { filesAt, readRegular, type Stat, UnreadableError } from './read.ts'

export const BRANCHES = 'refs/heads/'
export const TAGS = 'refs/tags/'
export const STASH = 'refs/stash'

const LOCAL_FOLDERS = ['refs/heads', 'refs/tags', 'refs/notes', 'refs/replace']
const PACKED_LINE = /^([0-9a-f]{40,64}) (refs\/(?:(?:heads|tags|notes|replace)\/.+|stash))$/gm
const SYMBOLIC = 'ref: '

export function isObjectId(value: string | null | undefined): boolean {
  return /^[0-9a-f]{40,64}$/.test(value ?? '')
}

/** The ref that a symbolic value such as `HEAD`'s names. */
export function refNamedBy(value: string | null | undefined): string | undefined {
  return value?.startsWith(SYMBOLIC) ? value.slice(SYMBOLIC.length) : undefined
}

/** The commit that `head` leads to, or `null` on a branch without commits. */
export function commitOf(head: string | null | undefined, refs: ReadonlyMap<string, string>): string | null {
  let value = head
  // Git gives up on a chain of symbolic refs at the same depth.
  for (let depth = 0; depth < 5 && refNamedBy(value); depth++) value = refs.get(refNamedBy(value) as string)
  return value && isObjectId(value) ? value : null
}

/** A branch or a tag as the user writes it, or the start of a commit's id. */
export function shortName(value: string): string {
  return isObjectId(value) ? value.slice(0, 8) : value.replace(/^(ref: )?refs\/(heads\/|tags\/)?/, '')
}

export function readText(path: string, stat: Stat = statOf): string | undefined {
  const bytes = readRegular(path, stat)
  return bytes && fromBytes(bytes)
}

export function readRef(path: string, stat: Stat = statOf): string | undefined {
  return readText(path, stat)?.trimEnd()
}

export function linesOf(text: string | undefined): string[] {
  return text?.split('\n').filter(Boolean) ?? []
}

/** The object that an entry of the stash list names. */
export function stashId(entry: string): string {
  return entry.slice(0, entry.indexOf(' '))
}

/** The local refs by full name, and the stash list. */
export function readRefs(gitDir: string, stat: Stat = statOf): { refs: Map<string, string>; stash: string[] } {
  // `git pack-refs` writes the packed file and then deletes the loose ones, so reading in the other order misses no ref.
  stat(join(gitDir, 'refs'))
  const loose = [...LOCAL_FOLDERS, STASH].flatMap((folder) => filesAt(gitDir, folder, stat))
  const refs = new Map<string, string>()
  for (const name of loose) {
    const value = readRef(join(gitDir, name))
    if (isObjectId(value) || refNamedBy(value)) refs.set(name, value as string)
  }
  for (const [, id = '', name = ''] of readText(join(gitDir, 'packed-refs'), stat)?.matchAll(PACKED_LINE) ?? []) {
    // The name becomes a path when the ref is written.
    if (/\.\.|[\\:\r]/.test(name)) throw new UnreadableError(`${name} is no name for a ref`)
    if (!refs.has(name)) refs.set(name, id)
  }
  const newest = refs.get(STASH)
  refs.delete(STASH)
  if (!newest) return { refs, stash: [] }
  const log = linesOf(readText(join(gitDir, 'logs', STASH), stat)).map((line) => line.slice(line.indexOf(' ') + 1))
  return { refs, stash: log.length > 0 ? log : [`${newest} unknown <> 1 +0000\t`] }
}

/** The bytes of `packed-refs` without these refs and the peeled lines that follow them. */
export function withoutPacked(packed: Buffer, names: ReadonlySet<string>): Buffer {
  const kept = packed.toString('latin1').replace(/^[0-9a-f]+ (.+)\n(\^.*\n)?/gm, (lines, name: string) => {
    return names.has(fromBytes(Buffer.from(name, 'latin1'))) ? '' : lines
  })
  return Buffer.from(kept, 'latin1')
}
