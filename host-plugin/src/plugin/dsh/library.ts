import type * as Later from './later.ts'

// Every value that Rewind takes from DSH's packages. A static import of a name or a package that a later release has
// dropped would keep this plugin, and DSH with it, from loading.

function load<Module>(name: string, options?: ImportCallOptions): Promise<Partial<Module>> {
  return import(`@deepseek-ai/${name}`, options).catch(() => ({}))
}

const [session, llm, tools, paths, formats, manifest] = await Promise.all([
  load<typeof import('@deepseek-ai/dsh-session')>('dsh-session'),
  load<typeof import('@deepseek-ai/dsh-llm')>('dsh-llm'),
  load<typeof import('@deepseek-ai/dsh-tools')>('dsh-tools'),
  load<typeof import('@deepseek-ai/dsh-home-paths')>('dsh-home-paths'),
  load<{ sessionFormatCatalog: typeof Later.sessionFormatCatalog }>('dsh-session-format-catalog'),
  load<{ default: { version: string } }>('dsh-session/package.json', { with: { type: 'json' } }),
])

const needed = {
  SESSION_FORMAT_VERSION: session.SESSION_FORMAT_VERSION as number | undefined,
  Session: session.Session,
  deriveEventMessage: session.deriveEventMessage,
  interruptedTurnClosers: session.interruptedTurnClosers,
  BlockAssembler: llm.BlockAssembler,
  boundContextSummary: llm.boundContextSummary,
  defineTool: tools.defineTool,
}

export const missingExports: string[] = Object.entries(needed).flatMap(([name, value]) =>
  value === undefined ? name : [],
)

/** Whole only on a host that `support.ts` accepts. */
export const dsh = needed as { readonly [Name in keyof typeof needed]: NonNullable<(typeof needed)[Name]> }

/** What Rewind can do without. */
export const optional = {
  /** DSH gives all its packages one version. */
  release: manifest.default?.version,
  resolveDshHome: paths.resolveDshHome,
  snapshotSessionEvent: session.snapshotSessionEvent,
  foldSurface: session.foldSurface as unknown as typeof Later.foldSurface | undefined,
  /** How DSH encodes and loads a log. Releases before 0.1.3 have none. */
  catalog: formats.sessionFormatCatalog,
}
