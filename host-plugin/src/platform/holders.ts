import { readdirSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { unlessMissing } from './errno.ts'
import { fileNameOf, type Layout } from './layout.ts'
import { isAlive, pidOf, SELF } from './processes.ts'

// DSH lets two processes open one session, and their appends then corrupt its log. Each says here what it has open.

/** Gives the function that lets go. */
export function holdSession(layout: Layout, sessionId: string): () => void {
  const marker = join(layout.holders, `${fileNameOf(sessionId)}.${SELF}`)
  writeFileSync(marker, '', { mode: 0o600 })
  return () => rmSync(marker, { force: true })
}

/** The pid of another live process for each session that one holds, by `fileNameOf` its id. Sweeps dead markers. */
export function otherHolders(layout: Layout): Map<string, number> {
  const holders = new Map<string, number>()
  const living = new Map([[SELF, true]])
  for (const marker of unlessMissing(() => readdirSync(layout.holders)) ?? []) {
    const [name = '', owner = ''] = marker.split('.')
    if (!living.has(owner)) living.set(owner, isAlive(owner))
    if (!living.get(owner)) rmSync(join(layout.holders, marker), { force: true })
    else if (owner !== SELF) holders.set(name, pidOf(owner))
  }
  return holders
}
