import { runSuite } from '../rig/in-host.ts'

export const run = () =>
  runSuite(() => Promise.all([import('./diffs.test.ts'), import('./commands.test.ts'), import('./processes.test.ts')]))
