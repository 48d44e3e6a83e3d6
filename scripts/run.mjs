// The one entry to every task. It runs on Node 20 with nothing installed, so it is plain JavaScript.
import { spawn } from 'node:child_process'
import { delimiter, dirname, join } from 'node:path'
import { ensureDependencies, ensureLaterDsh, ensureNode, ROOT } from './bootstrap.mjs'

try {
  const node = ensureNode()
  process.env.PATH = [dirname(node), process.env.PATH].join(delimiter)
  ensureDependencies()
  if (['test', 'lint'].includes(process.argv[2] ?? '')) ensureLaterDsh()
  const task = spawn(node, [join(ROOT, 'scripts/tasks.ts'), ...process.argv.slice(2)], { cwd: ROOT, stdio: 'inherit' })
  // The task decides when it is over, so that all it started has stopped when the prompt returns.
  for (const signal of /** @type {const} */ (['SIGINT', 'SIGTERM', 'SIGHUP'])) {
    // On Windows the console tells the task itself, and `kill` would end it outright.
    process.on(signal, () => process.platform === 'win32' || task.kill(signal))
  }
  task.once('exit', (code) => process.exit(code ?? 1))
} catch (error) {
  console.error(error instanceof Error ? error.message : error)
  process.exitCode = 1
}
