import { globSync } from 'node:fs'
import { pathToFileURL } from 'node:url'
import type { Tally } from '../../test/rig/in-host.ts'

/** Runs the tests in `test/<folder>` in this process. */
export async function mocha(folder: string): Promise<Tally> {
  const files = globSync(`test/${folder}/**/*.test.ts`).sort()
  if (files.length === 0) throw new Error(`test/${folder} holds no tests.`)
  const { runSuite } = await import('../../test/rig/in-host.ts')
  return runSuite(async () => {
    for (const file of files) await import(pathToFileURL(file).href)
  })
}
