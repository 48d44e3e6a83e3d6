import { type Tab, Uri, window, workspace } from 'vscode'

export function allTabs(): Tab[] {
  return window.tabGroups.all.flatMap((group) => group.tabs)
}

function inputUri({ input }: Tab, field: string): Uri | undefined {
  const uri: unknown = input instanceof Object ? Reflect.get(input, field) : undefined
  return uri instanceof Uri ? uri : undefined
}

/** The one resource of a text, notebook or custom editor. */
export function tabUri(tab: Tab): Uri | undefined {
  return inputUri(tab, 'uri')
}

/** That resource, the sides of a text diff, or the result of a merge editor. A diff of images names none. */
export function tabUris(tab: Tab): Uri[] {
  return ['uri', 'original', 'modified', 'result'].flatMap((field) => inputUri(tab, field) ?? [])
}

export async function closeTabs(matches: (tab: Tab) => boolean): Promise<void> {
  await window.tabGroups.close(allTabs().filter(matches), true)
}

/** For the extension's own files. Closing a dirty tab would ask whether to save it. */
export async function saveAndClose(matches: (uri: Uri) => boolean): Promise<void> {
  for (const document of workspace.textDocuments) if (document.isDirty && matches(document.uri)) await document.save()
  await closeTabs((tab) => tabUris(tab).some(matches))
}
