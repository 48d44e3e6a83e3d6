import { type Tab, Uri, window } from 'vscode'

export function allTabs(): Tab[] {
  return window.tabGroups.all.flatMap((group) => group.tabs)
}

/** The one resource of a text, notebook or custom editor. */
export function tabUri({ input }: Tab): Uri | undefined {
  return input instanceof Object && 'uri' in input && input.uri instanceof Uri ? input.uri : undefined
}

export async function closeTabs(matches: (tab: Tab) => boolean): Promise<void> {
  await window.tabGroups.close(allTabs().filter(matches), true)
}
