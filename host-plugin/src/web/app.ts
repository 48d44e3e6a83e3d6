import { createContext, useContext } from 'react'
import type { Locale, PageView, Refusal, Target } from '../protocol/index.ts'
import { Features } from './features.ts'
import type { Host } from './host.ts'
import type { Observable, Shell } from './shell.ts'
import { Store, useStore } from './store.ts'
import { type Words, wordsIn } from './words.ts'

export type OpenDialog =
  | { readonly kind: 'preview'; readonly sessionId: string; readonly target: Target }
  | { readonly kind: 'steps' | 'fold'; readonly sessionId: string; readonly messageId?: string }
  | { readonly kind: 'refusal'; readonly refusal: Refusal }

/** A recalled message that is not in the composer, or not whole. */
export interface Unreturned {
  readonly operationId: string
  /** Why it could not be read. Without this, its images are missing. */
  readonly refusal?: Refusal
  /** Where a reload took the images: attaches them again. */
  retry?(): void
}

/** What the parts share, each of which DSH mounts in a slot of its own. */
export class App {
  readonly shell: Shell
  readonly host: Host
  readonly locale: Observable<Locale>
  readonly features = new Features()
  readonly dialog = new Store<OpenDialog | undefined>(undefined)
  readonly unreturned = new Store<Unreturned | undefined>(undefined)
  /** Missing until the host has answered, and where another plugin has taken the name. */
  readonly commandName = new Store<string | undefined>(undefined)
  /** Rises when the connection comes back, and all that was read may be stale. */
  readonly epoch = new Store(0)
  private readonly views = new Map<string, Store<{ view?: PageView; refusal?: Refusal }>>()

  constructor(shell: Shell, host: Host, locale: Observable<Locale>) {
    this.shell = shell
    this.host = host
    this.locale = locale
  }

  preview(sessionId: string, target: Target): void {
    this.dialog.set({ kind: 'preview', sessionId, target })
  }

  readonly closeDialog = (): void => this.dialog.set(undefined)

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
