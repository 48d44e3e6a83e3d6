import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { globSync } from 'node:fs'
import { sep } from 'node:path'
import { inspect } from 'node:util'
import type { Tally } from '../test/rig/in-host.ts'
import { inRoot, NODE, ROOT } from './paths.ts'
import { brokenSourceRules } from './source-rules.ts'
import { Unavailable } from './suites/child.ts'
import { mocha } from './suites/mocha.ts'

export const BIOME = inRoot('node_modules/@biomejs/biome/bin/biome')

const LINTERS = {
  Biome: [BIOME, 'check', '--error-on-warnings'],
  tsc: [inRoot('node_modules/typescript/bin/tsc')],
  'dependency-cruiser': [
    inRoot('node_modules/dependency-cruiser/bin/dependency-cruiser.mjs'),
    'extension/src',
    'host-plugin/src',
  ],
}

/** Runs a Node script on this terminal, and answers whether it succeeded. */
export async function runAttached(args: string[]): Promise<boolean> {
  const [code] = await once(spawn(NODE, args, { stdio: 'inherit' }), 'exit')
  return code === 0
}

/** A linter adds to the tally only when it fails, so that `passed` counts tests. */
export async function lint(): Promise<Tally> {
  const broken = brokenSourceRules(ROOT)
  console.log([...broken, `Source rules: ${broken.length === 0 ? 'ok' : 'FAILED'}`].join('\n'))
  const failures = [...broken]
  for (const [name, args] of Object.entries(LINTERS)) {
    const clean = await runAttached(args)
    console.log(`${name}: ${clean ? 'ok' : 'FAILED'}`)
    if (!clean) failures.push(name)
  }
  return { passed: 0, failures }
}

type Suite = (name: string) => Promise<Tally>

/** Quickest first. */
const SUITES: Record<string, Suite> = {
  lint,
  unit: mocha,
  rig: mocha,
  host: mocha,
  web: mocha,
  editor: async () => (await import('../test/rig/editor-suite.ts')).runEditorSuite(),
  ui: mocha,
  install: mocha,
  'case-blind': async (name) => (await import('./suites/case-blind.ts')).onCaseBlindDisk(name),
  windows: async (name) => (await import('./suites/windows.ts')).onWindows(name),
}

/** Runs the named suites, or all. */
export async function test(names: string[]): Promise<boolean> {
  const known = Object.keys(SUITES)
  const unknown = names.find((name) => !known.includes(name))
  if (unknown) throw new Error(`There is no suite "${unknown}". The suites are: ${known.join(', ')}.`)
  const stray = globSync('test/**/*.test.ts').find((file) => !known.includes(file.split(sep)[1] ?? ''))
  if (stray) throw new Error(`${stray} is in no suite, and would never run.`)
  const chosen = Object.entries(SUITES).filter(([name]) => names.length === 0 || names.includes(name))
  return runSuites(chosen, names.length > 0 || Boolean(process.env.REWIND_ALL_SUITES))
}

/**
 * A suite that cannot run counts as a failure, and the rest still run. One that lacks Wine or a mount is named, and
 * fails only if it `mustRun`. The failures are printed again at the end, which may be all that a CI log keeps.
 */
export async function runSuites(suites: [name: string, run: Suite][], mustRun: boolean): Promise<boolean> {
  let passed = 0
  const failures: string[] = []
  const notRun: string[] = []
  for (const [name, run] of suites) {
    console.log(`\n== ${name}`)
    const tally = await run(name).catch((error: unknown): Tally => {
      if (!(error instanceof Unavailable)) return { passed: 0, failures: [inspect(error)] }
      notRun.push(`Not run: ${name}. ${error.message}`)
      return { passed: 0, failures: mustRun ? [error.message] : [] }
    })
    passed += tally.passed
    failures.push(...tally.failures.map((failure) => `Failed in ${name}: ${failure}`))
  }
  for (const text of [...failures, ...notRun]) console.log(`\n${text}`)
  console.log(`\n${passed} passed, ${failures.length} failed`)
  return failures.length === 0
}
