import type { App } from './app.ts'
import { report, type Services } from './shell.ts'

/** Opens the session that `#session=<id>` names, at the start and whenever the address changes. */
export function followLinks(app: App, { list }: Services['sessions'], open: (id: string) => void): () => void {
  const follow = (): void => {
    const id = new URLSearchParams(location.hash.slice(1)).get('session')
    const { byId, phase } = list.getSnapshot()
    if (!id || phase !== 'ready') return
    // Left in the address, it would pull each reload back, and the same link would not fire again.
    history.replaceState(history.state, '', location.pathname + location.search)
    try {
      if (Object.hasOwn(byId, id)) open(id)
      else app.dialog.set({ kind: 'refusal', refusal: { code: 'NO_SUCH_SESSION', subject: id } })
    } catch (error) {
      report(error)
    }
  }
  const unsubscribe = list.subscribe(follow)
  addEventListener('hashchange', follow)
  follow()
  return () => {
    unsubscribe()
    removeEventListener('hashchange', follow)
  }
}
