import { env, l10n, type Uri, window } from 'vscode'

/** Opens DSH's page in the user's browser, or hands over the link where the editor cannot reach it. */
export async function openPage(page: Uri, fragment: string): Promise<void> {
  const external = await env.asExternalUri(page)
  if (external.path === page.path) {
    await env.openExternal(external.with({ fragment }))
    return
  }
  // code-server sends every local address through a path of its own, and DSH's page loads only at the root.
  const message = l10n.t('This editor cannot open DSH’s page. Open the link in a browser on the machine that runs DSH.')
  void window.showInformationMessage(message, l10n.t('Copy Link')).then(async (choice) => {
    if (choice) await env.clipboard.writeText(page.with({ fragment }).toString(true))
  })
}
