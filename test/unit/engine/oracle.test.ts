import { assertPasses, runCampaign, SEED, useSetting } from '../../oracle/campaign.ts'
import { engineDriver } from '../../oracle/engine-driver.ts'
import { SCRIPTS } from '../../oracle/scripts.ts'

const RUNS = Number(process.env.REWIND_RUNS ?? 200)

/** In a hundred steps. Each is about half of what the generator gives. */
const FLOORS = {
  moves: 15,
  'moves, switch': 1.5,
  'moves, step recall': 1,
  'moves, revert': 0.4,
  'moves, step revert': 0.4,
  'moves, file revert': 0.4,
  'moves, hunk revert': 0.1,
  'moves undone': 4,
  'switches back': 0.25,
  'verdicts, full': 11,
  'verdicts, partial': 3,
  'goals, exact': 40,
  'goals, clash': 0.7,
  'destroyed lines': 20,
  renames: 0.8,
}
const GIT_FLOORS = { 'repositories written': 5, 'goals, in git': 15, 'moves undone': 4 }

describe('the engine, judged by snapshots of the disk', () => {
  const setting = useSetting(engineDriver, true)

  for (const [title, script] of Object.entries(SCRIPTS)) it(title, () => assertPasses(setting, script))

  it(`loses nothing and calls no wrong tree full, in ${RUNS} random scripts of seed ${SEED}`, () =>
    runCampaign(setting, { scripts: RUNS, length: 12, restarts: 20, floors: FLOORS })).timeout(180_000 + RUNS * 2000)

  // Git's own processes make each of these ten times as dear.
  const scripts = Math.ceil(RUNS / 100) + 10
  it(`takes back the agent's git commands and spares the user's, in ${scripts} random scripts of seed ${SEED}`, () =>
    runCampaign(setting, { scripts, length: 12, restarts: 20, git: true, floors: GIT_FLOORS })).timeout(
    180_000 + scripts * 20_000,
  )
})
