import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { copyTree } from '../../host-plugin/src/platform/copy.ts'
import { PACKAGE_NAME } from '../../host-plugin/src/protocol/index.ts'
import { builtPlugin } from './artefacts.ts'
import { cleanEnv } from './child.ts'
import { scratch } from './lifetime.ts'
import type { Model } from './model.ts'

export interface Row {
  id: string
  /** A package, or the absolute path of a module that imports nothing from `@deepseek-ai`. */
  name: string
  config?: object
}

export interface ProfileOptions {
  /** `false` leaves the home as it is: stock DSH, or whatever a test has installed there. */
  plugin?: boolean
  /** The plugin's config. */
  config?: object
  rows?: Row[]
  /** Patches of DSH's own rows. A `config` replaces the row's whole config. */
  overrides?: { id: string; config?: object; disabled?: boolean }[]
  /** The model's, in tokens. */
  contextWindow?: number
  /** DSH's own checks of the log, which its shipped profiles leave out. On unless `false`. */
  invariants?: boolean
  env?: Record<string, string>
}

const INVARIANTS: Row[] = [
  { id: 'invariants', name: '@deepseek-ai/dsh-invariants' },
  ...['session', 'agent', 'agent-loop', 'compaction', 'commands', 'tools', 'llm'].map((name) => ({
    id: `${name}-invariant`,
    name: `@deepseek-ai/dsh-${name}/invariant`,
  })),
]

export function dshEnv(home: string, model: Model): Record<string, string> {
  return {
    ...cleanEnv(home),
    DSH_HOME: home,
    DSH_TELEMETRY_DISABLED: '1',
    DEEPSEEK_BASE_URL: model.url,
    DEEPSEEK_SEARCH_BASE_URL: model.url,
    DEEPSEEK_API_KEY: 'scripted',
  }
}

/** Each is written once, since a DSH may be running from it. */
const staged = new Set<string>()

/** Puts the plugin where `profile` resolves it and DSH's own packages, and returns the row that loads it. */
export async function stagePlugin(home: string, profile: string): Promise<Row> {
  const folder = join(home, 'profiles', profile, 'node_modules', PACKAGE_NAME)
  if (!staged.has(folder)) copyTree(await builtPlugin(), folder)
  staged.add(folder)
  return { id: PACKAGE_NAME, name: PACKAGE_NAME }
}

/** The arguments that boot `profile` with `patches` laid over it. */
export function profileArgs(profile: string, patches: object[]): string[] {
  const file = join(scratch('patch'), 'patch.yml')
  writeFileSync(file, JSON.stringify(patches))
  return ['--profile', profile, '--patch', file]
}

export async function prepareProfile(home: string, profile: string, options: ProfileOptions): Promise<string[]> {
  const { plugin = true, invariants = true, config, contextWindow, rows = [], overrides = [] } = options
  const insert = [...(invariants ? INVARIANTS : []), ...rows]
  if (plugin) insert.push({ ...(await stagePlugin(home, profile)), config })
  const inputModalities = ['text', 'image']
  const models = ['deepseek-v4-flash', 'deepseek-v4-pro'].map((id) => ({ id, contextWindow, inputModalities }))
  return profileArgs(profile, [{ insert }, { id: 'llm-deepseek', config: { models } }, ...overrides])
}
