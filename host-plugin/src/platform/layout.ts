import { createHash } from 'node:crypto'
import { chmodSync, mkdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { HOSTS_FOLDER, QUARANTINE_FOLDER, RewindError, STORAGE_FOLDER } from '../protocol/index.ts'
import { replaceFile } from './durable.ts'
import { unlessMissing } from './errno.ts'

const STORE_FORMAT = 1
/** Leaves room, in 255 bytes, for an owner or the ending of a temporary file. */
const MAX_NAME = 160

export const PARTS = ['packs', 'baselines', 'ledgers', 'journals', 'activity', 'holders', 'locks'] as const

/** The folders of the store. `docs/dev/storage.md` says what each holds. */
export type Layout = Readonly<Record<(typeof PARTS)[number] | 'root' | 'hosts' | 'quarantine', string>>

export function layoutOf(dshHome: string): Layout {
  const root = join(dshHome, ...STORAGE_FOLDER)
  const parts = Object.fromEntries(PARTS.map((part) => [part, join(root, part)]))
  return {
    ...parts,
    root,
    hosts: join(dshHome, ...HOSTS_FOLDER),
    quarantine: join(dshHome, ...QUARANTINE_FOLDER),
  } as Layout
}

/** Makes the store if there is none. One of another format is refused before anything in it is touched. */
export function openStore(layout: Layout): Layout {
  const file = join(layout.root, 'format')
  const format = unlessMissing(() => readFileSync(file, 'utf8').trim())
  if (format !== undefined && format !== String(STORE_FORMAT)) {
    throw new RewindError('UNSUPPORTED_STORE', `${file}: ${JSON.stringify(format.slice(0, 20))} ≠ "${STORE_FORMAT}"`)
  }
  for (const part of PARTS) mkdirSync(layout[part], { recursive: true, mode: 0o700 })
  // A copy or a restored backup may have lost the mode, and this one folder keeps others out of all the rest.
  chmodSync(layout.root, 0o700)
  if (format === undefined) replaceFile(file, `${STORE_FORMAT}\n`)
  return layout
}

/** An id as one file name on any system. DSH's own session ids stay as they are. */
export function fileNameOf(id: string): string {
  const name = id.replace(/[^\w-]/g, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)
  return name.length <= MAX_NAME ? name : `%%${createHash('sha256').update(name).digest('hex')}`
}
