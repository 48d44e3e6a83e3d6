import { dshPackage } from './releases.ts'

const { sessionFormatCatalog: catalog } = await dshPackage(3, 'dsh-session-format-catalog')

function restore(header: object, rows: readonly object[]) {
  const reader = catalog.createRestore(header, { recovery: 'strict', validation: 'current' })
  for (const row of rows) reader.decodeRow(JSON.parse(JSON.stringify(row)))
  return reader.finish().events
}

/** The events of a format 0 log, as DSH 0.1.5 migrates them. It throws where that DSH would refuse the session. */
export function migrated(events: readonly object[]) {
  return restore({ type: 'session', version: 0, id: 'session', createdAt: 0, delegationDepth: 0 }, events)
}

/** Writes and loads a format 3 log as DSH 0.1.5 does. */
export function reloaded(events: readonly object[]) {
  const header = catalog.encodeCurrentHeader(
    { version: 3, id: 'session', createdAt: 0, isSeeded: false, delegationDepth: 0 },
    0,
  )
  return restore(
    header,
    events.map((event) => catalog.encodeCurrentEvent(event)),
  )
}
