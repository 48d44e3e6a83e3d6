import { mkdtempSync } from 'node:fs'
import { join } from 'node:path'
import type { EditorOptions } from '../rig/editor-profile.ts'
import { type Rig, type Session, type Tree, useDsh, writeTree } from '../rig/index.ts'
import { Workbench } from './workbench.ts'

export interface UiRig {
  readonly rig: Rig
  readonly ui: Workbench
  /** A new session in a new folder of the workspace. It is the only one expanded. */
  session(tree?: Tree): Promise<Session>
}

/** Call it in a `describe`: the suite's tests share one DSH and one editor. */
export function useWorkbench(options: EditorOptions = {}): UiRig {
  const rig = useDsh()
  let ui: Workbench

  before(async () => {
    ui = await Workbench.start({
      settings: { 'terminal.integrated.gpuAcceleration': 'off' },
      ...options,
      env: { DSH_HOME: rig.dsh.home },
    })
  })
  afterEach(function () {
    return ui.tidy(this.currentTest)
  })
  after(() => ui?.stop())

  return {
    rig,
    get ui() {
      return ui
    },
    async session(tree = {}) {
      const expanded = ui.sessions.locator('.monaco-list-row[aria-expanded="true"]').first()
      if (await expanded.isVisible()) await ui.pressInTitle(ui.sessions, 'Collapse All', expanded, true)
      const folder = mkdtempSync(join(ui.folder, 'p'))
      writeTree(folder, tree)
      return rig.dsh.createSession(folder)
    },
  }
}
