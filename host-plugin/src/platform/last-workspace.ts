import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { unlessMissing } from './errno.ts'
import { folderIdentity } from './identity.ts'
import type { Layout } from './layout.ts'
import { seal, unseal } from './sealed-line.ts'

// After a restart, work mostly goes on where it stopped. DSH's own start is long enough to scan that folder meanwhile.

/** After a longer break, the next folder is anyone's guess. */
const RECENT_MS = 30 * 60_000

interface LastWorkspace {
  readonly root: string
  readonly identity: string
  readonly time: number
}

const fileOf = (layout: Layout): string => join(layout.root, 'last-workspace')

/** Notes that a message was sent in this folder. */
export function noteLastWorkspace(layout: Layout, root: string): void {
  const last: LastWorkspace = { root, identity: folderIdentity(root), time: Date.now() }
  writeFileSync(fileOf(layout), seal(last), { mode: 0o600 })
}

/** The folder of the latest message, if that was recent. The folder itself is not looked at, as its disk may hang. */
export function lastWorkspace(layout: Layout): LastWorkspace | undefined {
  const last = unseal<LastWorkspace>(unlessMissing(() => readFileSync(fileOf(layout), 'utf8')) ?? '')
  return last && Math.abs(Date.now() - last.time) < RECENT_MS ? last : undefined
}
