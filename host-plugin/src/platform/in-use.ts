import { spawnSync } from 'node:child_process'
import { closeSync, constants, existsSync, openSync, readdirSync, readlinkSync } from 'node:fs'
import { codeOf } from './errno.ts'
import { IS_LINUX, IS_WINDOWS } from './system.ts'

/** libuv's flag for opening a file that nobody else may have open. */
const EXCLUSIVE_ON_WINDOWS = 0x10000000
const LSOF_TIMEOUT_MS = 5000

function isOpenOnLinux(paths: readonly string[]): boolean {
  const target = (link: string): string => {
    try {
      return readlinkSync(link)
    } catch {
      return '' // It has been closed since the listing.
    }
  }
  return readdirSync('/proc').some((pid) => {
    try {
      return (
        /^\d+$/.test(pid) &&
        readdirSync(`/proc/${pid}/fd`).some((fd) => paths.includes(target(`/proc/${pid}/fd/${fd}`)))
      )
    } catch {
      return false // It has ended, or is another user's.
    }
  })
}

function isOpenOnWindows(path: string): boolean {
  try {
    closeSync(openSync(path, constants.O_RDONLY | EXCLUSIVE_ON_WINDOWS))
    return false
  } catch (error) {
    return codeOf(error) === 'EBUSY'
  }
}

/** Whether a process that this user can see has one of these files open. */
export function isInUse(files: readonly string[]): boolean {
  const paths = files.filter((path) => existsSync(path))
  if (paths.length === 0) return false
  if (IS_LINUX) return isOpenOnLinux(paths)
  if (IS_WINDOWS) return paths.some(isOpenOnWindows)
  return Boolean(spawnSync('/usr/sbin/lsof', ['-t', '--', ...paths], { timeout: LSOF_TIMEOUT_MS }).stdout?.length)
}
