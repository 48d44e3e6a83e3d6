import assert from 'node:assert/strict'
import { createRequire, registerHooks } from 'node:module'
import { pathToFileURL } from 'node:url'
import { inRoot } from '../../scripts/paths.ts'

export type Version = 0 | 3 | 4

/** Where the packages of the release that writes each log format are installed. */
const FOLDERS: Record<Version, string> = {
  0: inRoot('package.json'),
  3: inRoot('.tools/later-dsh/0.1.5/package.json'),
  4: inRoot('.tools/later-dsh/0.2.0/package.json'),
}

const SOURCE = pathToFileURL(inRoot('host-plugin/src/')).href

// A module of the plugin that is loaded with `?format=3` hands that on to the plugin's other modules, and takes DSH's
// packages from that format's folder. What a release has not published is found further up, in the installed DSH.
registerHooks({
  resolve(specifier, context, next) {
    const [, query, version] = /(\?format=(\d))$/.exec(context.parentURL ?? '') ?? []
    if (!query) return next(specifier, context)
    if (specifier.startsWith('@deepseek-ai/'))
      return next(specifier, { ...context, parentURL: pathToFileURL(FOLDERS[version]).href })
    const resolved = next(specifier, context)
    return resolved.url.startsWith(`${SOURCE}plugin/dsh/`) ? { ...resolved, url: resolved.url + query } : resolved
  },
})

/** One of DSH's own packages, as the release of that format has it. */
export function dshPackage(version: Version, name: string) {
  return import(pathToFileURL(createRequire(FOLDERS[version]).resolve(`@deepseek-ai/${name}`)).href)
}

async function load(version: Version) {
  const [{ Context }, dsh, invariant] = await Promise.all(
    ['cordis', 'dsh-session', 'dsh-session/invariant'].map((name) => dshPackage(version, name)),
  )
  const modules = await Promise.all(
    ['sessions', 'surface', 'features', 'validation'].map(
      (name) => import(`${SOURCE}plugin/dsh/${name}.ts?format=${version}`),
    ),
  )
  return { Context, dsh, invariant, rewind: Object.assign({}, ...modules) }
}

/** By log format: a release's `dsh-session`, and the plugin's adapter as it is when that release loads it. */
export const RELEASES = { 0: await load(0), 3: await load(3), 4: await load(4) }

/** A live session whose every event passes that release's checks of turns, steps and calls. `options` may hold a seed. */
export function checkedSession(version: Version, options: object = {}) {
  const { Context, dsh, invariant } = RELEASES[version]
  const ctx = new Context()
  const store = new dsh.SessionStore(ctx)
  ctx.provide('agents', { get() {}, list: () => [] })
  invariant.apply({ invariants: { register: (_, install) => install(ctx, assert.fail) } })
  return { ctx, session: store.create('session', { meta: { cwd: inRoot() }, ...options }) }
}
