import { isUtf8 } from 'node:buffer'
import { lstatSync, readdirSync, type Stats } from 'node:fs'
import { dirname, sep } from 'node:path'
import { unlessMissing } from './errno.ts'

const ESCAPE = 0xdc00
const ESCAPED_BYTE = /([\udc80-\udcff])/u

/** What to hand to `node:fs` for a path in which U+DC00 + byte stands for a byte that is not UTF-8. */
export function fsPath(path: string): string | Buffer {
  if (path.isWellFormed()) return path
  const parts = path.split(ESCAPED_BYTE)
  return Buffer.concat(parts.map((part, i) => (i % 2 ? Buffer.of(part.charCodeAt(0) - ESCAPE) : Buffer.from(part))))
}

/** The inverse of `fsPath`. */
export function fromBytes(name: Buffer): string {
  if (isUtf8(name)) return name.toString()
  let text = ''
  for (let at = 0; at < name.length; ) {
    const length = [1, 2, 3, 4].find((n) => isUtf8(name.subarray(at, at + n)))
    text += length ? name.toString('utf8', at, at + length) : String.fromCharCode(ESCAPE + name.readUInt8(at))
    at += length ?? 1
  }
  return text
}

/** What the paths inside `folder` start with. */
export function prefixOf(folder: string): string {
  return folder.endsWith(sep) ? folder : folder + sep
}

/** True also when the two are equal. */
export function isInside(folder: string, path: string): boolean {
  return path === folder || path.startsWith(prefixOf(folder))
}

/** The folders above a path, nearest first. */
export function ancestorsOf(path: string): string[] {
  const folders: string[] = []
  for (let [below, folder] = [path, dirname(path)]; folder !== below; folder = dirname(below)) {
    folders.push(folder)
    below = folder
  }
  return folders
}

export function listNames(folder: string): string[] {
  const names = readdirSync(fsPath(folder))
  // Node decodes a byte that is not UTF-8 as U+FFFD, which names no file.
  return names.some((name) => name.includes('\ufffd')) ? readdirSync(fsPath(folder), 'buffer').map(fromBytes) : names
}

/** What is at a path, if anything. It follows no link at the path's end. */
export function statOf(path: string): Stats | undefined {
  return unlessMissing(() => lstatSync(fsPath(path), { throwIfNoEntry: false }))
}
