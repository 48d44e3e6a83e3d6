import { env, l10n, type Uri } from 'vscode'
import { notify } from '../ui/notify.ts'

/** Opens DSH's page in the user's browser, or hands over the link where the editor cannot reach it. */
export async function openPage(page: Uri, fragment: string): Promise<void> {
  const external = await env.asExternalUri(page)
  if (external.path === page.path) {
    await env.openExternal(external.with({ fragment }))
    return
  }
  // code-server sends every local address through a path of its own, and DSH's page loads only at the root.
  const message = l10n.t('This editor cannot open DSH’s page. Open the link in a browser on the machine that runs DSH.')
  notify('info', message, { title: l10n.t('Copy Link'), copies: page.with({ fragment }).toString(true) })
}
