import fs from 'node:fs'
import { syncBuiltinESMExports } from 'node:module'
import { isMainThread } from 'node:worker_threads'

// Loaded into each of DSH's threads. To the plugin's worker, the system has no watches left.
if (!isMainThread) {
  fs.watch = () => {
    throw Object.assign(new Error('No watches are left.'), { code: 'ENOSPC' })
  }
  syncBuiltinESMExports()
}
