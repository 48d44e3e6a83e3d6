import { access, constants } from 'node:fs/promises'
import { homedir } from 'node:os'
import { delimiter, isAbsolute, join, resolve } from 'node:path'
import { workspace } from 'vscode'
import { IS_WINDOWS } from '../../../host-plugin/src/platform/system.ts'

/** Each of these has machine scope, so a cloned repository cannot choose what runs. */
function setting(name: 'home' | 'command' | 'startArguments'): string {
  return workspace.getConfiguration('dshRewind').get(name, '').trim()
}

/** The setting, else as DSH finds it: `$DSH_HOME`, else `~/.dsh`. */
export function dshHome(): string {
  const home = setting('home') || process.env.DSH_HOME?.trim() || '~/.dsh'
  return resolve(homedir(), home.replace(/^~(?:[/\\]|$)/, './'))
}

/** The shell command that runs an installed DSH, if there is one. */
export async function installedCommand(): Promise<string | undefined> {
  if (setting('command')) return setting('command')
  const names = IS_WINDOWS ? ['dsh.cmd', 'dsh.exe'] : ['dsh']
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder))
  const checks = folders.flatMap((folder) => names.map((name) => access(join(folder, name), constants.X_OK)))
  return (await Promise.allSettled(checks)).some(({ status }) => status === 'fulfilled') ? 'dsh' : undefined
}

export function startArguments(): string {
  return setting('startArguments')
}
