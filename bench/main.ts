import { execFileSync } from 'node:child_process'
import { cpSync, realpathSync } from 'node:fs'
import { availableParallelism, cpus, loadavg, release, totalmem, type } from 'node:os'
import { join, resolve } from 'node:path'
import { parseArgs } from 'node:util'
import { TARBALL } from '../scripts/build.ts'
import { inRoot } from '../scripts/paths.ts'
import { scratch } from '../test/rig/index.ts'
import { openArena } from './arena.ts'
import { activation, sidebar } from './editor.ts'
import { fold } from './fold.ts'
import { GROWTH_CASES, growth } from './growth.ts'
import { longSession } from './long-session.ts'
import { count, heading, mb } from './report.ts'
import { buildTree } from './trees.ts'
import { ON_A_TREE } from './workspace.ts'

const OTHERS = { session: longSession, fold, sidebar, activation }
const SCENARIOS = ['capture', ...Object.keys(ON_A_TREE), ...GROWTH_CASES, ...Object.keys(OTHERS)]
/** These take a minute or more each, and run only when named, or with `all`. */
const SLOW = ['store', 'idle', 'session', 'fold', 'sidebar', 'activation']
const USUAL = SCENARIOS.filter((name) => !SLOW.includes(name))

const USAGE = `npm run bench -- [scenario ...] [options]

Scenarios, by default: ${USUAL.join(', ')}
When named, or with "all": ${SLOW.join(', ')}
  --sizes 300,50000       files in each tree
  --scales 1              multiples of the usual size for the large recall and the cases of growth, such as 1,10
  --rounds 5              samples behind each median; half as many for the slow measures
  --source <folder>       whose files make the trees; by default node_modules
  --trees <folder>        keeps the trees there, for the next run
  --dist <folder>         the build to measure; by default dist`

function positive(option: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${option} takes whole numbers above 0, not "${text}".`)
  return Number(text)
}

function parse() {
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: {
      sizes: { type: 'string', default: '300,50000' },
      scales: { type: 'string', default: '1' },
      rounds: { type: 'string', default: '5' },
      source: { type: 'string', default: inRoot('node_modules') },
      trees: { type: 'string' },
      dist: { type: 'string', default: inRoot('dist') },
    },
  })
  const unknown = positionals.find((name) => name !== 'all' && !SCENARIOS.includes(name))
  if (unknown) throw new Error(`There is no scenario "${unknown}".`)
  // A copy, so that a build during the run changes nothing.
  const dist = scratch('dist')
  cpSync(values.dist, dist, { recursive: true })
  return {
    chosen: new Set(positionals.includes('all') ? SCENARIOS : positionals.length > 0 ? positionals : USUAL),
    scales: values.scales.split(',').map((scale) => positive('scales', scale)),
    sizes: values.sizes.split(',').map((size) => positive('sizes', size)),
    trees: values.trees ? resolve(values.trees) : scratch('trees'),
    rounds: positive('rounds', values.rounds),
    source: realpathSync(values.source),
    tarball: join(dist, TARBALL),
    vsix: join(dist, 'dsh-rewind.vsix'),
  }
}

async function run({ chosen, sizes, trees, ...settings }: ReturnType<typeof parse>): Promise<void> {
  const git = execFileSync('git', ['--version'], { encoding: 'utf8' }).trim()
  const load = (): string =>
    `Load average over the last minute: ${loadavg()[0]?.toFixed(1)}. Running for ${Math.round(process.uptime())} s.`
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, ${count(totalmem() / 2 ** 30)} GiB`
  console.log(`${machine}, ${type()} ${release()}, Node ${process.version}, ${git}. ${load()}`)
  const onATree = Object.entries(ON_A_TREE).filter(([name]) => chosen.has(name))
  for (const size of onATree.length > 0 || chosen.has('capture') ? sizes : []) {
    const tree = buildTree(settings.source, size, join(trees, `files-${size}`))
    heading(`${count(size)} files, ${mb(tree.bytes)}`)
    const arena = await openArena(tree, settings)
    for (const [, scenario] of onATree) await scenario(arena)
    await arena.close()
    console.log(`\n${load()}`)
  }
  await growth(settings, chosen)
  for (const [name, scenario] of Object.entries(OTHERS)) if (chosen.has(name)) await scenario(settings)
  console.log(`\n${load()}`)
}

let options: ReturnType<typeof parse>
try {
  options = parse()
} catch (error) {
  console.error(`${(error as Error).message}\n\n${USAGE}`)
  process.exit(2)
}
await run(options)
