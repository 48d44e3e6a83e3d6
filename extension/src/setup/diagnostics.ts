import { release, type } from 'node:os'
import { env, l10n, version, workspace } from 'vscode'
import type { Host } from '../host/connection.ts'
import { type Hosts, PATIENCE_MS } from '../host/hosts.ts'
import { dshHome } from '../host/settings.ts'
import { diagnosisText, messageOf, PROTOCOL_VERSION } from '../protocol.ts'
import { atMost } from '../timing.ts'
import { notify } from '../ui/notify.ts'
import { listProfiles } from './profiles.ts'

/** For a bug report, so in English. It needs no DSH, and holds no token, message or file content. */
export async function copyDiagnostics(hosts: Hosts, extensionVersion: string): Promise<void> {
  await hosts.ready
  const profiles = await listProfiles(dshHome()).then(
    (list) =>
      list.map(({ name, installed }) => `${name} (${installed ? `plugin ${installed}` : 'no plugin'})`).join(', '),
    messageOf,
  )
  const lines = [
    `Rewind extension ${extensionVersion}, protocol ${PROTOCOL_VERSION}`,
    `${env.appName} ${version}, ${env.remoteName === undefined ? 'local' : 'remote'}, ${env.language}, ${workspace.isTrusted ? 'trusted' : 'restricted'}`,
    `Node ${process.versions.node} on ${type()} ${release()} ${process.arch}`,
    `DSH home: ${dshHome()}`,
    `Profiles: ${profiles || 'none'}`,
    `Connected DSH processes: ${hosts.connected.length}`,
    ...hosts.incompatible.map(
      (each) => `DSH process ${each.pid} has plugin ${each.version}, protocol ${each.protocol}`,
    ),
    ...(await Promise.all(hosts.connected.map(describe))),
  ]
  await env.clipboard.writeText(`${lines.join('\n')}\n`)
  notify('info', l10n.t('Copied the diagnostics. They hold paths, but no message or file content.'))
}

async function describe(host: Host): Promise<string> {
  let text = 'It does not answer.'
  const asked = host.request('doctor', {}).then((diagnosis) => diagnosisText('en', diagnosis), messageOf)
  await atMost(
    PATIENCE_MS,
    asked.then((answer) => {
      text = answer
    }),
  )
  return `\nDSH process ${host.announcement.pid}\n${text}`
}
