import assert from 'node:assert/strict'
import { existsSync, mkdtempSync, readFileSync, rmSync } from 'node:fs'
import { scratch } from '../rig/lifetime.ts'
import { generate, type Mix } from './generate.ts'
import { type Failure, play, type Setting } from './play.ts'
import { Shell } from './shell.ts'

export const SEED = process.env.REWIND_SEED ?? '1'
const MOST_SHRUNK = 20

export const linesOfScript = (text: string): string[] =>
  text
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !line.startsWith('#'))

/** Call it in a `describe`. `inMemory` takes a tmpfs where there is one, which makes syncs free. */
export function useSetting(driver: Setting['driver'], inMemory = false): Setting {
  const setting = { driver, folder: '', shell: undefined }
  before(() => {
    setting.folder = inMemory && existsSync('/dev/shm') ? mkdtempSync('/dev/shm/rewind-test-') : scratch('oracle')
    setting.shell = new Shell(setting.folder)
    // On exit, so that Ctrl+C leaves nothing in memory.
    process.once('exit', () => rmSync(setting.folder, { recursive: true, force: true, maxRetries: 10 }))
  })
  after(() => setting.shell.close())
  return setting
}

/** Leaves out lines, then flags and halves of commands, for as long as the same rule breaks. */
export async function shrink(setting: Setting, failure: Failure): Promise<Failure> {
  const simpler = (lines: string[], at: number) => [
    lines.toSpliced(at, 1),
    lines.with(at, lines[at].replace(/ (exact|tick|\w+=\d+)$/, '')),
    lines.with(at, lines[at].replace(/^(agent|user) .*?; /, '$1 ')),
    lines.with(at, lines[at].replace(/; [^;]*$/, '')),
  ]
  let best = failure
  for (let at = best.lines.length - 1; at >= 0; at = Math.min(at, best.lines.length) - 1) {
    for (const lines of simpler(best.lines, at).filter((each) => `${each}` !== `${best.lines}`)) {
      const smaller = await play(setting, () => lines)
      if (smaller?.rule !== failure.rule) continue
      best = smaller
      break
    }
  }
  return best === failure ? best : shrink(setting, best)
}

export const report = ({ message, trace }: Failure): string =>
  [message, ...trace.map((line) => `    ${line}`)].join('\n')

export async function assertPasses(setting: Setting, script: string): Promise<void> {
  const failure = await play(setting, () => linesOfScript(script))
  if (failure) assert.fail(report(failure))
}

export interface Campaign extends Mix {
  readonly scripts: number
  /** The least of each count for a hundred steps. A run below it has proved too little. */
  readonly floors: Record<string, number>
}

/** Plays random scripts, or the one in the file `REWIND_SCRIPT`. Prints each fault as it is found. */
export async function runCampaign(setting: Setting, { scripts, floors, ...mix }: Campaign): Promise<void> {
  if (process.env.REWIND_SCRIPT) return assertPasses(setting, readFileSync(process.env.REWIND_SCRIPT, 'utf8'))
  const counts: Record<string, number> = {}
  const count = (what: string) => {
    counts[what] = (counts[what] ?? 0) + 1
  }
  let failed = 0
  for (let n = 1; n <= scripts; n++) {
    const failure = await play(setting, generate(`${SEED}.${n}`, mix), count)
    if (failure && ++failed <= MOST_SHRUNK) console.log(`      Script ${n}: ${report(await shrink(setting, failure))}`)
    else if (failure) console.log(`      Script ${n}: ${failure.message}`)
    if (n % 1000 > 0 && n < scripts) continue
    const tally = Object.entries(counts).map(([what, times]) => `${what}: ${times}`)
    console.log(`      ${n} scripts, ${failed} failed. ${tally.sort().join('; ')}`)
  }
  assert.equal(failed, 0, `${failed} of ${scripts} scripts of seed ${SEED} failed, as printed above.`)
  for (const [what, floor] of Object.entries(floors))
    assert.ok((counts[what] ?? 0) >= (floor * counts.steps) / 100, `Too few to prove anything: ${what}`)
}
