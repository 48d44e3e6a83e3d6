import { type Announcement, PROTOCOL_VERSION } from '../protocol.ts'
import { DESKTOP_PROFILE, isOlder, type Profile } from './profiles.ts'

/** What stands between the user and a working Rewind. The manifest has a welcome view for each but `otherProfile`. */
export type SetupState =
  | 'notFound'
  | 'notInstalled'
  | 'otherProfile'
  | 'notRunning'
  | 'pluginOutdated'
  | 'needsRestart'
  | 'extensionOutdated'
  | 'connected'

export interface Findings {
  connected: number
  /** Live processes of another protocol. */
  incompatible: readonly Pick<Announcement, 'protocol'>[]
  profiles: readonly Pick<Profile, 'name' | 'installed'>[]
  /** The profile that "Start DSH" runs. */
  profile?: string
  hasCommand: boolean
  /** The release of the plugin that the extension carries. */
  bundled: string
}

export function diagnose({ connected, incompatible, profiles, profile, hasCommand, bundled }: Findings): SetupState {
  if (connected > 0) return 'connected'
  if (incompatible.some(({ protocol }) => protocol > PROTOCOL_VERSION)) return 'extensionOutdated'
  const installed = profiles.flatMap((profile) => profile.installed ?? [])
  if (installed.some((version) => isOlder(version, bundled))) return 'pluginOutdated'
  if (incompatible.length > 0) return installed.length > 0 ? 'needsRestart' : 'pluginOutdated'
  const missing = profile !== undefined && !profiles.some((each) => each.name === profile && each.installed)
  // The desktop app is started by its own icon, whatever "Start DSH" would run.
  const desktop = profiles.some((each) => each.name === DESKTOP_PROFILE && each.installed)
  if (installed.length > 0) return missing && !desktop ? 'otherProfile' : 'notRunning'
  return hasCommand || profiles.length > 0 ? 'notInstalled' : 'notFound'
}
