import { createContext, useContext } from 'react'
import type { Locale, Outcome, PageView, Refusal, Target } from '../protocol/index.ts'
import type { Host } from './host.ts'
import type { Observable, Shell } from './shell.ts'
import { Store, useStore } from './store.ts'
import { type Words, wordsIn } from './words.ts'

export interface Request {
  readonly sessionId: string
  readonly target: Target
}

/** What the parts share, each of which DSH mounts in a slot of its own. */
export class App {
  readonly shell: Shell
  readonly host: Host
  readonly locale: Observable<Locale>
  /** The move that the dialog is previewing. */
  readonly request = new Store<Request | undefined>(undefined)
  /** What the latest move from this page did. */
  readonly outcome = new Store<Outcome | undefined>(undefined)
  /** The recall whose message could not be read or, with no refusal, whose images the composer did not take. */
  readonly unreturned = new Store<{ operationId: string; refusal?: Refusal } | undefined>(undefined)
  /** Why a link could not be followed. */
  readonly refusal = new Store<Refusal | undefined>(undefined)
  /** Rises when the connection comes back, and all that was read may be stale. */
  readonly epoch = new Store(0)
  private readonly views = new Map<string, Store<{ view?: PageView; refusal?: Refusal }>>()

  constructor(shell: Shell, host: Host, locale: Observable<Locale>) {
    this.shell = shell
    this.host = host
    this.locale = locale
  }

  refresh(): void {
    this.epoch.set(this.epoch.getSnapshot() + 1)
  }

  /** The host's latest word on a session that is open. */
  viewOf(sessionId: string): Store<{ view?: PageView; refusal?: Refusal }> {
    const store = this.views.get(sessionId) ?? new Store({})
    this.views.set(sessionId, store)
    return store
  }
}

export const AppContext = createContext<App | undefined>(undefined)

export function useApp(): App {
  return useContext(AppContext) as App
}

export function useWords(): Words {
  return wordsIn(useStore(useApp().locale))
}

export function usePageView(sessionId: string): { view?: PageView; refusal?: Refusal } {
  return useStore(useApp().viewOf(sessionId))
}
