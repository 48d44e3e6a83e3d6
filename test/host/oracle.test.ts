import { assertPasses, runCampaign, SEED, useSetting } from '../oracle/campaign.ts'
import { dshDriver } from '../oracle/dsh-driver.ts'
import { SCRIPTS } from '../oracle/scripts.ts'
import { useDsh } from '../rig/index.ts'

const STEPS = Number(process.env.REWIND_STEPS ?? 150)
const LENGTH = 25

describe('the real DSH, judged by snapshots of the disk', () => {
  const rig = useDsh()
  const setting = useSetting((stage) => dshDriver(rig.dsh, stage))

  for (const [title, script] of Object.entries(SCRIPTS)) it(title, () => assertPasses(setting, script))

  for (const git of [false, true]) {
    const scripts = Math.ceil(STEPS / 2 / LENGTH)
    // Most steps of a git script change the repository, and few change a file.
    const goals = git ? { 'goals, exact': 9, 'goals, in git': 15 } : { 'goals, exact': 20 }
    const floors = { moves: 8, 'verdicts, full': 3, ...goals }
    it(`loses nothing and calls no wrong tree full, in ${scripts * LENGTH} random steps of seed ${SEED}${git ? ', with git' : ''}`, () =>
      runCampaign(setting, { scripts, length: LENGTH, restarts: 10, git, floors })).timeout(600_000 + STEPS * 5000)
  }
})
