import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { globSync } from 'node:fs'
import { sep } from 'node:path'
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
  let failed = Math.min(1, broken.length)
  for (const [name, args] of Object.entries(LINTERS)) {
    const clean = await runAttached(args)
    console.log(`${name}: ${clean ? 'ok' : 'FAILED'}`)
    if (!clean) failed++
  }
  return { passed: 0, failed }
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
 * fails only if it `mustRun`.
 */
export async function runSuites(suites: [name: string, run: Suite][], mustRun: boolean): Promise<boolean> {
  const total: Tally = { passed: 0, failed: 0 }
  const failing: string[] = []
  const notRun: string[] = []
  for (const [name, run] of suites) {
    console.log(`\n== ${name}`)
    const { passed, failed } = await run(name).catch((error: unknown) => {
      if (error instanceof Unavailable) notRun.push(`Not run: ${name}. ${error.message}`)
      else console.error(error)
      return { passed: 0, failed: error instanceof Unavailable && !mustRun ? 0 : 1 }
    })
    total.passed += passed
    total.failed += failed
    if (failed > 0) failing.push(name)
  }
  if (notRun.length > 0) console.log(`\n${notRun.join('\n')}`)
  if (failing.length > 0) console.log(`\nFailures in: ${failing.join(', ')}`)
  console.log(`\n${total.passed} passed, ${total.failed} failed`)
  return total.failed === 0
}
