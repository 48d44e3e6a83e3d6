import { statSync, symlinkSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import type { FileState } from '../protocol/index.ts'
import { fsPath } from './paths.ts'
import { IS_WINDOWS } from './system.ts'

/**
 * Node reads a junction as a symlink with a drive letter in its target, and cannot tell the two apart. Making a symlink
 * takes a privilege that most users lack, so a link that can be a junction is made one.
 */
export function windowsLinkType(target: string, leadsToFile: boolean): 'file' | 'dir' | 'junction' {
  if (leadsToFile) return 'file'
  return /^[a-z]:\\/i.test(target) ? 'junction' : 'dir'
}

/** Windows must be told what a link leads to, which may not exist yet: `planned` gives what a path is about to become. */
export function makeLink(target: string, path: string, planned: (path: string) => FileState | undefined): void {
  symlinkSync(fsPath(target), fsPath(path), IS_WINDOWS ? windowsLinkType(target, leadsToFile()) : undefined)

  function leadsToFile(): boolean {
    const end = resolve(dirname(path), target)
    const state = planned(end)
    return state ? state.kind === 'file' : statSync(end, { throwIfNoEntry: false })?.isFile() === true
  }
}
