// All that DSH's thread may import of the engine. Only the client runs on that thread.
export type { DueMove } from './apply/journal.ts'
export type { CallControl } from './apply/transactions.ts'
export { EngineClient } from './client.ts'
export type { CallSite, SessionRef } from './ledger/records.ts'
export { hashesOf } from './ledger/records.ts'
export type { FileRequest, FileView } from './plan/file-side.ts'
export type { ChangeSelection } from './plan/selection.ts'
