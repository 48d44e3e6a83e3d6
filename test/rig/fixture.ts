import { Dsh, type DshOptions } from './dsh.ts'
import { Model } from './model.ts'
import type { Session } from './session.ts'
import { type Tree, workspace } from './tree.ts'

export interface Rig {
  readonly model: Model
  readonly dsh: Dsh
  /** A new session in a new folder that holds `tree`. */
  session(tree?: Tree, options?: { agentPreset?: string }): Promise<Session>
}

/**
 * Call it in a `describe`: the suite's tests share one DSH. Each starts with an empty script, no turn running, and DSH
 * up with the suite's options, whatever the last one did. A test fails if the model refused one of its requests.
 */
export function useDsh(options: DshOptions = {}): Rig {
  let model: Model
  let dsh: Dsh

  before(async () => {
    model = await Model.start()
    dsh = await Dsh.start(model, options)
  })

  beforeEach(async () => {
    if (!dsh.child.alive || Object.keys(dsh.changes).length > 0) await dsh.restart()
    const isBusy = (session: { running: boolean }) => session.running
    if ((await dsh.sessions()).some(isBusy)) await dsh.restart({ signal: 'SIGKILL' })
    model.reset()
  })

  afterEach(function () {
    dsh.disconnect()
    if (this.currentTest?.state === 'failed') console.error(`DSH printed:\n${dsh.child.output.slice(-4000)}`)
    // A hook that throws would end the whole suite; `error` fails this test alone.
    else if (model.violations.length > 0)
      (this.test as Mocha.Hook).error(new Error(`The model refused: ${model.violations.join('; ')}`))
  })

  after(async () => {
    await dsh?.stop()
    await model?.stop()
  })

  return {
    get model() {
      return model
    },
    get dsh() {
      return dsh
    },
    session: (tree, sessionOptions) => dsh.createSession(workspace(tree), sessionOptions),
  }
}
