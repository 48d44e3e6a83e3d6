import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { removeFile } from './durable.ts'
import { fileNameOf, type Layout } from './layout.ts'
import { pidOf, SELF, sweep } from './processes.ts'

// DSH lets two processes open one session, and their appends then corrupt its log. Each says here what it has open.

/** Gives the function that lets go. */
export function holdSession(layout: Layout, sessionId: string): () => void {
  const marker = join(layout.holders, `${fileNameOf(sessionId)}.${SELF}`)
  writeFileSync(marker, '', { mode: 0o600 })
  return () => removeFile(marker)
}

/** The pid of another live process for each session that one holds, by `fileNameOf` its id. Sweeps dead markers. */
export function otherHolders(layout: Layout): Map<string, number> {
  const markers = sweep(layout.holders, 1).filter(({ owner }) => owner !== SELF)
  return new Map(markers.map(({ name, owner }) => [name.slice(0, name.indexOf('.')), pidOf(owner)]))
}
