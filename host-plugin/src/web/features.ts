import { Component, type ReactNode } from 'react'
import type { PageFeature } from '../protocol/index.ts'
import { report } from './shell.ts'
import { Store } from './store.ts'

/** Which features this DSH's page has taken away. The host is told, so that the doctor can name them. */
export class Features {
  readonly missing = new Store<readonly PageFeature[]>([])
  private readonly needs = new Set<{ feature: PageFeature }>()

  /** Counts a feature as missing until the function that this returns is called. */
  needed(feature: PageFeature): () => void {
    const need = { feature }
    this.needs.add(need)
    this.publish()
    return () => this.needs.delete(need) && this.publish()
  }

  lost(feature: PageFeature): void {
    this.needed(feature)
  }

  private publish(): void {
    this.missing.set([...new Set([...this.needs].map(({ feature }) => feature))])
  }
}

/** Draws nothing in place of a part that threw, and says which feature that cost. */
export class Guard extends Component<{ onLost(): void; children: ReactNode }, { failed: boolean }> {
  override state = { failed: false }

  static getDerivedStateFromError(): { failed: boolean } {
    return { failed: true }
  }

  override componentDidCatch(error: Error): void {
    report(error)
    this.props.onLost()
  }

  override render(): ReactNode {
    return this.state.failed ? null : this.props.children
  }
}
