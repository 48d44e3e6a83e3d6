import { type Announcement, PROTOCOL_VERSION } from '../protocol.ts'
import { isOlder, type Profile } from './profiles.ts'

/** What stands between the user and a working Rewind. The manifest has a welcome view for each. */
export type SetupState =
  'notFound' | 'notInstalled' | 'notRunning' | 'pluginOutdated' | 'needsRestart' | 'extensionOutdated' | 'connected'

export interface Findings {
  connected: number
  /** Live processes of another protocol. */
  incompatible: readonly Pick<Announcement, 'protocol'>[]
  profiles: readonly Pick<Profile, 'installed'>[]
  hasCommand: boolean
  /** The release of the plugin that the extension carries. */
  bundled: string
}

export function diagnose({ connected, incompatible, profiles, hasCommand, bundled }: Findings): SetupState {
  if (connected > 0) return 'connected'
  if (incompatible.some(({ protocol }) => protocol > PROTOCOL_VERSION)) return 'extensionOutdated'
  const installed = profiles.flatMap((profile) => profile.installed ?? [])
  if (installed.some((version) => isOlder(version, bundled))) return 'pluginOutdated'
  if (incompatible.length > 0) return installed.length > 0 ? 'needsRestart' : 'pluginOutdated'
  if (installed.length > 0) return 'notRunning'
  return hasCommand || profiles.length > 0 ? 'notInstalled' : 'notFound'
}
