import { isInside } from '../../platform/paths.ts'
import { sameState } from '../../protocol/index.ts'
import type { Write } from '../ledger/records.ts'
import type { Explained, Workspace } from './workspace.ts'

const QUIET_LOWERING_MS = 100

/** Accepts the differences that end as one of these writes does. */
export function madeBy(writes: readonly Write[]): Explained {
  const ends = new Map(writes.map(({ path, after }) => [path, after]))
  return ({ path, after }) => {
    const end = ends.get(path)
    return end !== undefined && sameState(end, after)
  }
}

/** Keeps a write whose author is known from counting for the windows that are open meanwhile. */
export class KnownWrites {
  private readonly workspaces: ReadonlyMap<string, Workspace>
  private readonly due: (() => void)[] = []

  constructor(workspaces: ReadonlyMap<string, Workspace>) {
    this.workspaces = workspaces
  }

  /** The workspaces in which a change of `path` would now be credited to a session. */
  watching(path: string): Workspace[] {
    return [...this.workspaces.values()].filter(
      (workspace) => workspace.spans.length > 0 && isInside(workspace.root, path),
    )
  }

  /**
   * Credits what has happened to the paths so far, and has scans pass over them. The function that it gives looks at
   * them again, and credits all but what is `explained`. It must be called, as a window's last scan waits for it.
   */
  raise(paths: readonly string[]): (explained?: Explained) => void {
    const covered = [...this.workspaces.values()].flatMap((workspace) =>
      paths.filter((path) => isInside(workspace.root, path)).map((path) => ({ workspace, path })),
    )
    for (const { workspace, path } of covered) if (workspace.spans.length > 0) workspace.observe(path)
    this.record()
    const releases = covered.map(({ workspace, path }) => workspace.hold(path))
    return (explained) => {
      try {
        for (const { workspace, path } of covered) workspace.observe(path, explained)
      } finally {
        for (const release of releases) release()
      }
      this.record()
    }
  }

  /**
   * Lowers a shield once the caller's answer has gone out, as that reads each path again. With no span open, nothing can
   * be credited wrongly meanwhile, and it waits for the rest of the recall too.
   */
  lowerSoon(lower: () => void): void {
    this.due.push(lower)
    if ([...this.workspaces.values()].some(({ spans }) => spans.length > 0)) setImmediate(() => this.lowerDue())
    else setTimeout(() => this.lowerDue(), QUIET_LOWERING_MS)
  }

  /** A tool must not start while the baseline still has what a recall has replaced. */
  lowerDue(): void {
    for (const lower of this.due.splice(0)) lower()
  }

  private record(): void {
    for (const workspace of this.workspaces.values()) workspace.record()
  }
}
