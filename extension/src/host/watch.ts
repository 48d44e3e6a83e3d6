import { type FSWatcher, watch } from 'node:fs'
import { basename, dirname } from 'node:path'
import { isMissing } from '../../../host-plugin/src/platform/errno.ts'
import { batch } from '../timing.ts'

/**
 * Reports changes to the entries of `folder`, which need not exist yet and may be removed and made again.
 * Creates nothing: until the folder exists, its nearest ancestor is watched.
 */
export function watchFolder(
  folder: string,
  onChange: () => void,
  onError: (error: unknown) => void,
): { dispose(): void } {
  let watchers: FSWatcher[] = []
  const changed = batch(20, () => {
    arm()
    onChange()
  })

  function close(): void {
    for (const watcher of watchers) watcher.close()
    watchers = []
  }

  /** Watches from the top down, so that a folder made meanwhile is seen by its parent's watcher or has its own. */
  function follow(path: string, child?: string): void {
    const attach = () => {
      const watcher = watch(path, { persistent: false }, (_, name) => {
        if (child === undefined || name === null || name === child || name === basename(path)) changed.schedule()
      })
      watchers.push(watcher.on('error', changed.schedule))
    }
    if (attached(attach) || dirname(path) === path) return
    follow(dirname(path), basename(path))
    attached(attach)
  }

  function attached(attach: () => void): boolean {
    try {
      attach()
    } catch (error) {
      if (isMissing(error)) return false
      onError(error)
    }
    return true
  }

  function arm(): void {
    close()
    follow(folder)
  }

  arm()
  return {
    dispose() {
      changed.dispose()
      close()
    },
  }
}
