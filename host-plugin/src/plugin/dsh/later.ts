// The types that later releases of DSH have published. `tsconfig.json` maps these names to the packages that
// `test/later-dsh/` lists. Only types come from there: each value is that of the DSH that loads the plugin.

export type { sessionFormatCatalog } from 'dsh-0.1.5/session-format-catalog'
export type { SessionProjectionCache } from 'dsh-0.1.5/session-projection-cache'
export type { GenerateOptions, LlmRuntime, SystemMessage, ToolResultMessage } from 'dsh-0.2.0/llm'
export type {
  foldSurface,
  Session,
  SessionEvent,
  SessionEventMap,
  SessionHeader,
  SessionStore,
  SurfaceOp,
} from 'dsh-0.2.0/session'
export type { SessionPersistence } from 'dsh-0.2.0/session-persistence'

/** `value` with the type that a later release gives it, if it has `member`, which came with that release. */
export function asLater<Later>(value: object | undefined, member: keyof Later): Later | undefined {
  return value && member in value ? (value as Later) : undefined
}

/** Each release has its own brands for ids and seqs, and its own list of events. The data is the same plain JSON. */
export function rebranded<To>(data: unknown): To {
  return data as To
}
