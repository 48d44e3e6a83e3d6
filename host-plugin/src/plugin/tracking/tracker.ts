import type { CallSite, EngineClient, SessionRef } from '../../engine/api.ts'

/** The step of the root session to which a call, a job or a subagent belongs. */
export interface Origin {
  /** The key of its node. */
  readonly anchor: string
  /** The key of the user's message before it. */
  readonly message: string
  /** Greater for a later step. */
  readonly order: number
}

export interface Stray {
  readonly pid: number
  readonly name: string
  readonly anchor: string
}

export interface TrackedCall {
  readonly site: CallSite
  /** The call's key, where it stands in the root session's own log. A record that names it proves it. */
  readonly proves: string[]
}

/** One agent's calls that run at once share a window: a script and its own calls, or calls that DSH runs in parallel. */
interface OpenWindow {
  readonly site: CallSite
  readonly proves: string[]
  calls: number
  /** One of them left a job running. */
  job: boolean
  id: string | undefined
  /** Nothing in it has gone unrecorded. */
  sound: boolean
  pauses: number
  /** Paused, with nothing watching the files meanwhile. */
  blind: boolean
  /** Opening and closing take turns. */
  turn: Promise<void>
}

/** The subagents of one root session, from a call that starts them until none is running. */
interface Delegation {
  readonly waiting: TrackedCall[]
  sound: boolean
}

/**
 * Brackets the agent's writing calls, on DSH's thread. No fault here reaches the call: it runs all the same, and stays
 * without the record that would prove it.
 */
export class Tracker {
  private readonly files: EngineClient
  private readonly onError: (error: unknown) => void
  private readonly windows = new Map<string, OpenWindow>()
  private readonly delegations = new Map<string, Delegation>()

  constructor(files: EngineClient, onError: (error: unknown) => void) {
    this.files = files
    this.onError = onError
  }

  /** A session has opened, or has a new message. The scan runs while the model thinks. */
  prepare(session: SessionRef, anchor?: string, job = false): void {
    this.files.call('prepare', session, anchor, job).catch(this.onError)
  }

  /** The end of a turn. */
  async settle(sessionId: string): Promise<void> {
    if (this.files.running) await this.files.call('settle', sessionId).catch(this.onError)
  }

  /** Runs a call that may write anything. `leftJob` says afterwards whether it started one of DSH's jobs. */
  async window<T>(
    { site, proves }: TrackedCall,
    signal: AbortSignal,
    run: () => Promise<T>,
    leftJob: () => boolean,
  ): Promise<T> {
    const window = this.windows.get(site.agentId) ?? this.begin(site)
    if (window.blind) this.fault(site, new Error(`${site.tool} ran during a wait for the user`))
    window.calls++
    window.proves.push(...proves)
    try {
      await untilAborted(window.turn, signal)
      return await run()
    } finally {
      window.job ||= leftJob()
      if (--window.calls === 0) {
        this.windows.delete(site.agentId)
        await untilAborted(this.close(window, window.proves, window.job), signal)
      }
    }
  }

  /**
   * Takes a wait for the user out of the agent's window. A script, or another call, may go on meanwhile, and that time
   * is then uncertain.
   */
  async pause<T>(agentId: string, script: boolean, wait: () => Promise<T>, hasJobs: () => boolean): Promise<T> {
    const window = this.windows.get(agentId)
    if (!window) return wait()
    if (window.pauses++ === 0) {
      window.blind = !script && window.calls === 1
      await this.close(window, [], !window.blind)
    }
    try {
      return await wait()
    } finally {
      if (--window.pauses === 0) {
        const watched = !window.blind
        window.blind = false
        if (this.windows.get(agentId) === window) await this.open(window)
        if (watched && !hasJobs()) this.jobsEnded(window.site.session.id)
      }
    }
  }

  /** The tool of the agent's open window. */
  windowTool(agentId: string): string | undefined {
    return this.windows.get(agentId)?.site.tool
  }

  jobsEnded(sessionId: string): void {
    if (this.files.running) this.files.call('jobsEnded', sessionId).catch(this.onError)
  }

  /** The processes that the commands of these steps left running. */
  async strays(sessionId: string, anchors: readonly string[]): Promise<Stray[]> {
    return this.files.running ? this.files.call('strays', sessionId, anchors) : []
  }

  /** Ends those processes, and gives them. */
  async stopStrays(sessionId: string, anchors: readonly string[]): Promise<Stray[]> {
    return this.files.running ? this.files.call('stopStrays', sessionId, anchors) : []
  }

  /** Keeps the before-image of `path`, and gives the function to call once the tool has ended. */
  async edit({ site, proves }: TrackedCall, path: string): Promise<(failed: boolean) => Promise<void>> {
    const id = await this.files.call('beginEdit', site, path).catch((error) => this.fault(site, error))
    return async (failed) => {
      if (id) await this.files.call('endEdit', id, proves, failed).catch((error) => this.fault(site, error))
    }
  }

  /** For calls that wrote nothing themselves. */
  prove({ site, proves }: TrackedCall): void {
    if (proves.length > 0) this.files.call('prove', site, proves).catch(this.onError)
  }

  /** A call is about to start or wake subagents. */
  delegating(sessionId: string): void {
    if (!this.delegations.has(sessionId)) this.delegations.set(sessionId, { waiting: [], sound: true })
  }

  /** The call has ended. It is proved when the subagents have too. */
  delegated(call: TrackedCall): void {
    this.delegations.get(call.site.session.id)?.waiting.push(call)
  }

  /** No subagent of the session is running, and no call is about to start one. */
  subagentsEnded(sessionId: string): void {
    const delegation = this.delegations.get(sessionId)
    this.delegations.delete(sessionId)
    if (delegation?.sound) for (const call of delegation.waiting) this.prove(call)
  }

  /** Something that an agent wrote has gone unrecorded, so the calls that it ran under stay unproved. */
  fault(site: CallSite, error: unknown): undefined {
    this.onError(error)
    // A script that started a subagent is proved long before that has ended, so the ledger is told too.
    this.files.call('unrecorded', site).catch(this.onError)
    const enclosing = [this.windows.get(site.agentId)]
    const delegation = site.agentId === site.session.id ? undefined : this.delegations.get(site.session.id)
    for (const owner of [...enclosing, delegation]) if (owner) owner.sound = false
  }

  private begin(site: CallSite): OpenWindow {
    const counts = { calls: 0, pauses: 0, job: false, blind: false }
    const window: OpenWindow = { ...counts, site, proves: [], id: undefined, sound: true, turn: Promise.resolve() }
    this.windows.set(site.agentId, window)
    void this.open(window)
    return window
  }

  private open(window: OpenWindow): Promise<void> {
    return this.inTurn(window, async () => {
      window.id = await this.files.call('openWindow', window.site)
    })
  }

  private close(window: OpenWindow, proves: string[], job: boolean): Promise<void> {
    return this.inTurn(window, async () => {
      const { id, site, sound } = window
      window.id = undefined
      if (id) await this.files.call('closeWindow', site.session.id, id, sound ? proves : [], job)
      else if (sound) this.prove({ site, proves })
    })
  }

  private inTurn(window: OpenWindow, action: () => Promise<void>): Promise<void> {
    window.turn = window.turn.then(action).catch((error) => {
      window.sound = false
      this.fault(window.site, error)
    })
    return window.turn
  }
}

/** A cancelled turn does not wait for a first scan. DSH does not dispatch its call either. */
function untilAborted(work: Promise<void>, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      signal.removeEventListener('abort', done)
      resolve()
    }
    if (signal.aborted) done()
    else signal.addEventListener('abort', done)
    work.then(done)
  })
}
