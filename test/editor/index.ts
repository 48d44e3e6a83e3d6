import { runSuite } from '../rig/in-host.ts'

export const run = () =>
  runSuite(() =>
    Promise.all([
      import('./diffs.test.ts'),
      import('./commands.test.ts'),
      import('./parts.test.ts'),
      import('./running.test.ts'),
      import('./tidiness.test.ts'),
      import('./processes.test.ts'),
      import('./format-1.test.ts'),
    ]),
  )
