import { EventEmitter } from 'node:events'
import { realpath } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { isInside } from '../../platform/paths.ts'
import type { Notification, SessionSummary } from '../../protocol/index.ts'
import type { Families } from '../dsh/family.ts'
import { isSubagent } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Agent } from '../dsh/types.ts'
import { describeWork } from '../rewind/moves.ts'

/** A step appends several events at once, and one push serves them all. */
const PUSH_DELAY_MS = 25
/** A share that is offline answers only after minutes. */
const LOOK_UP_MS = 2000

interface Parts {
  readonly sessions: Sessions
  readonly families: Families
  /** What Rewind itself is doing to the agent. */
  stateOf(agent: Agent): 'rewinding' | 'folding' | undefined
  onError(error: unknown): void
}

export type Pushes = EventEmitter<{ [N in 'sessionChanged' | 'quarantineChanged']: [Notification<N>] }>

/** The sessions' rows: lists them, and pushes each one that changes. */
export class SessionList {
  readonly pushes: Pushes = new EventEmitter()
  private readonly parts: Parts
  private readonly pushing = new Map<Agent, NodeJS.Timeout>()
  /** The look-ups under way. Each that hangs takes one of Node's few threads for files, so none is started twice. */
  private readonly lookUps = new Map<string, Promise<string>>()

  constructor(parts: Parts) {
    this.parts = parts
  }

  /** A change in a subagent is one in its root's row. */
  changed(agent: Agent): void {
    const { sessions, families, onError } = this.parts
    const root = families.rootOf(agent)
    if (this.pushing.has(root) || isSubagent(root.session.header) || this.pushes.listenerCount('sessionChanged') === 0)
      return
    const push = (): void => {
      this.pushing.delete(root)
      try {
        this.pushes.emit('sessionChanged', this.withState(sessions.summaryOf(root)))
      } catch (error) {
        onError(error)
      }
    }
    this.pushing.set(root, setTimeout(push, PUSH_DELAY_MS).unref())
  }

  dispose(): void {
    for (const timer of this.pushing.values()) clearTimeout(timer)
  }

  /** The sessions that work in, under or above one of `folders`, newest first. One that cannot be read costs only its row. */
  async list(folders: readonly string[] | undefined): Promise<SessionSummary[]> {
    const { sessions, onError } = this.parts
    const headers = await sessions.headers()
    const wanted = folders && (await this.related([...new Set(headers.map(({ cwd }) => cwd))], folders))
    const summaries = headers.flatMap((header) => {
      try {
        return wanted?.has(header.cwd) === false ? [] : this.withState(sessions.glance(header))
      } catch (error) {
        onError(error)
        return []
      }
    })
    return summaries.sort((a, b) => b.updatedAt - a.updatedAt)
  }

  private async related(cwds: readonly string[], folders: readonly string[]): Promise<Set<string>> {
    const spellings = (paths: readonly string[]) => Promise.all(paths.map((path) => this.spellings(path)))
    const [roots, places] = [(await spellings(folders)).flat(), await spellings(cwds)]
    const near = (path: string): boolean => roots.some((root) => isInside(root, path) || isInside(path, root))
    return new Set(cwds.filter((_, index) => places[index]?.some(near)))
  }

  /** The path as given, and with its symlinks resolved if the system can do that in time. */
  private async spellings(path: string): Promise<string[]> {
    const lookUp =
      this.lookUps.get(path) ??
      realpath(path)
        .catch(() => path)
        .finally(() => this.lookUps.delete(path))
    this.lookUps.set(path, lookUp)
    return [path, await Promise.race([lookUp, sleep(LOOK_UP_MS, path, { ref: false })])]
  }

  private withState(summary: SessionSummary): SessionSummary {
    const { sessions, families, stateOf } = this.parts
    const agent = sessions.agent(summary.id)
    if (!agent) return { ...summary, state: 'cold' }
    const background = families.running(agent).filter(({ kind }) => kind !== 'turn')
    return {
      ...summary,
      state: stateOf(agent) ?? agent.status,
      ...(background.length > 0 && { background: background.map(describeWork) }),
    }
  }
}
