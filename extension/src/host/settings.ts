import { access, constants } from 'node:fs/promises'
import { homedir } from 'node:os'
import { delimiter, isAbsolute, join, resolve } from 'node:path'
import { workspace } from 'vscode'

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
  const names = process.platform === 'win32' ? ['dsh.cmd', 'dsh.exe'] : ['dsh']
  const folders = (process.env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder))
  const checks = folders.flatMap((folder) => names.map((name) => access(join(folder, name), constants.X_OK)))
  return (await Promise.allSettled(checks)).some(({ status }) => status === 'fulfilled') ? 'dsh' : undefined
}

/** Without an installed DSH, this is the command of DSH's own README; npx asks before it downloads. */
export async function startCommand(): Promise<string> {
  return `${(await installedCommand()) ?? 'npx @deepseek-ai/dsh'} ${setting('startArguments')}`
}
