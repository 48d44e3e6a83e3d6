import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { closeSync, existsSync, openSync, rmSync, statSync, writeSync } from 'node:fs'
import { join } from 'node:path'
import { folderBytes } from '../host-plugin/src/platform/io.ts'
import { layoutOf } from '../host-plugin/src/platform/layout.ts'
import { bash, type Session, say, type Tree, workspace } from '../test/rig/index.ts'
import { gaps, Host, moveByCommand } from './host.ts'
import { count, heading, mb, median, ms, row, timed, times } from './report.ts'
import type { Settings } from './settings.ts'

// Cases in which a wait, a file or the memory could grow with the input. Each takes the multiple of its usual size.

type Case = (tarball: string, scale: number) => Promise<void>

const BUILD_STEPS = 5
const LARGE_FILE_MB = 90
const PAIRS_COMPARED = 5

const filesOf = (length: number, file: (n: number) => [string, string]): Tree =>
  Object.fromEntries(Array.from({ length }, (_, n) => file(n)))

const kb = (bytes: number): string => `${count(bytes / 1000)} kB`

async function cpuTime(host: Host, task: () => Promise<unknown>): Promise<number> {
  const before = await host.probe.cpuTime()
  await task()
  return (await host.probe.cpuTime()) - before
}

/** A preview waits for the session's scans, so that its ledger is whole afterwards. */
async function ledgerBytes(session: Session): Promise<number> {
  await session.run('/rewind plan 1')
  return folderBytes(layoutOf(session.dsh.home).ledgers)
}

/** Sorting moves nearly every line, which is the worst case for counting changed ones. */
const preview: Case = async (tarball, scale) => {
  const host = await Host.start(tarball)
  const lines = () => Array.from({ length: 2500 }, () => `${crypto.randomUUID()}\n`).join('')
  const session = await host.dsh.createSession(workspace(filesOf(60 * scale, (n) => [`${n}.txt`, lines()])))
  const other = await host.dsh.createSession(workspace({ a: '' }))
  await host.turn(session, bash('for f in *.txt; do sort -o "$f" "$f"; done'))
  const step = async () => median(gaps(await host.turn(other, bash('echo >> a'), say('Done.'))))
  await step()
  const alone = await step()
  let meanwhile = 0
  const cpu = await cpuTime(host, async () => {
    ;[, meanwhile] = await Promise.all([session.run('/rewind plan 1'), step()])
  })
  row(`Preview of ${60 * scale} sorted files of 2,500 lines`, `${ms(cpu)} of CPU`)
  row("Another session's shell step meanwhile", ms(meanwhile), `${ms(alone)} alone`)
  await host.stop()
}

const build: Case = async (tarball, scale) => {
  const files = 5000 * scale
  const host = await Host.start(tarball)
  const session = await host.dsh.createSession(workspace(filesOf(files, (n) => [`dist/${n % 100}/${n}.js`, ''])))
  await host.turn(session, bash('true'))
  const memory = await host.probe.peakMemory()
  const previewed = async (): Promise<string> => {
    await session.run('/rewind plan 1')
    return mb((await host.probe.peakMemory()) - memory)
  }
  const added: string[] = []
  for (let step = 0; step < BUILD_STEPS; step++) {
    await host.turn(session, bash(`for f in dist/*/*.js; do echo "${step} $f" > "$f"; done`))
    if (step === 1) added.push(await previewed())
  }
  const list = () => timed(() => session.run('/rewind'))
  const [first, again] = [await list(), await list()]
  added.push(await previewed())
  const perStep = (await ledgerBytes(session)) / BUILD_STEPS
  row(`A build that rewrites ${count(files)} files at each step`, `${mb(perStep)} of ledger a step`)
  row(`Peak memory added by 2 such steps and a preview; by ${BUILD_STEPS}, the list and a preview`, added.join('; '))
  row('Listing that session', ms(again), `the first time ${ms(first)}`)
  await host.stop()
}

const overLimit: Case = async (tarball, scale) => {
  const folders = 2000 * scale
  const host = await Host.start(tarball, { maxFiles: folders / 10 })
  const session = await host.dsh.createSession(
    workspace(filesOf(folders, (n) => [`data/${n % 40}/${n}/a.csv`, `${n}`])),
  )
  await host.turn(session, bash('true'))
  const first = await ledgerBytes(session)
  await host.turn(session, bash('true'))
  const later = (await ledgerBytes(session)) - first
  row(
    `Ledger of a step in ${count(folders)} folders, nine in ten over \`maxFiles\``,
    kb(later),
    `the first step ${kb(first)}`,
  )
  await host.stop()
}

/** Each file repeats one random megabyte, so that the store stays small whatever their number. */
const largeFiles: Case = async (tarball, scale) => {
  const root = workspace()
  const paths = Array.from({ length: 9 * scale }, (_, n) => join(root, `${n}.bin`))
  for (const path of paths) {
    const [fd, bytes] = [openSync(path, 'w'), randomBytes(1 << 20)]
    for (let left = LARGE_FILE_MB * 1e6; left > 0; ) left -= writeSync(fd, bytes, 0, Math.min(left, bytes.length))
    closeSync(fd)
  }
  const host = await Host.start(tarball, { maxStoreBytes: scale * 2 ** 31 })
  const session = await host.dsh.createSession(root)
  await host.turn(session, bash('rm *.bin'))
  assert.ok(!paths.some(existsSync))
  const memory = await host.probe.memory()
  const time = await timed(() => moveByCommand(session))
  const added = (await host.probe.peakMemory()) - memory
  assert.ok(paths.every((path) => statSync(path).size === LARGE_FILE_MB * 1e6))
  row(`Restoring ${paths.length} files of ${LARGE_FILE_MB} MB`, `${ms(time)}, at most ${mb(added)} of memory added`)
  await host.stop()
  rmSync(root, { recursive: true })
}

const pairs: Case = async (tarball, scale) => {
  const host = await Host.start(tarball)
  const session = await host.dsh.createSession(workspace())
  await host.turn(session)
  await host.probe.writeLog(session.id, { turns: 200, steps: 1, chunks: 1, tool: 'write' })
  await host.dsh.restart()
  await host.turn(session)
  const costs: number[] = []
  for (let pair = 0; pair < 50 * scale; pair++) {
    const back = pair % 2 ? '/rewind switch 1' : '/rewind undo'
    costs.push(await cpuTime(host, () => session.run('/rewind 20').then(() => session.run(back))))
  }
  const [first, last] = [median(costs.slice(0, PAIRS_COMPARED)), median(costs.slice(-PAIRS_COMPARED))]
  const measure = `The last of ${costs.length} recalls of 20 messages in 200, each with an undo or a switch`
  row(measure, `${ms(last)} of CPU`, `the first ${ms(first)}: ${times(last / first)}`)
  await host.stop()
}

const stepList: Case = async (tarball, scale) => {
  const steps = 2000 * scale
  const host = await Host.start(tarball)
  const session = await host.dsh.createSession(workspace())
  await host.turn(session)
  await host.probe.writeLog(session.id, { turns: 1, steps, chunks: 1, tool: scale > 1 ? 'read' : 'write' })
  const client = await host.dsh.connect()
  const messageId = (await client.call('view', { sessionId: session.id })).messages[0]?.id ?? ''
  const list = async () =>
    assert.equal((await client.call('steps', { sessionId: session.id, messageId })).length, steps + 1)
  const first = await timed(list)
  const again = median([await timed(list), await timed(list), await timed(list)])
  row(
    `Listing a turn's ${count(steps)} ${scale > 1 ? 'reading' : 'writing'} steps`,
    ms(again),
    `the first time ${ms(first)}`,
  )
  client.close()
  await host.stop()
}

const CASES = { preview, build, 'over-limit': overLimit, 'large-files': largeFiles, pairs, 'step-list': stepList }

export const GROWTH_CASES = Object.keys(CASES)

export async function growth({ tarball, scales }: Settings, chosen: ReadonlySet<string>): Promise<void> {
  const cases = Object.entries(CASES).filter(([name]) => chosen.has(name))
  for (const scale of cases.length > 0 ? scales : []) {
    heading(scale === 1 ? 'Growth' : `Growth, at ${scale} times the size`)
    for (const [, run] of cases) await run(tarball, scale)
  }
}
