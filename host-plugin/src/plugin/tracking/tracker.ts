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

export interface TrackedCall {
  readonly site: CallSite & Origin
  /** The call's key, where it stands in the root session's own log. A record that names it proves it. */
  readonly proves: string[]
  /** What a shell tool is to run. */
  readonly command?: { readonly text: string; readonly cwd: string; readonly isPowerShell: boolean }
}

/** What DSH knows of a call once it has ended. */
export interface Ending {
  readonly startedJob: boolean
  readonly isUnsandboxed: boolean
}

/** A process that a command left running. */
export interface Stray {
  readonly pid: number
  readonly name: string
  readonly anchor: string
}

/** One agent's calls that run at once, and so share a window: a script and its own calls, or parallel calls. */
interface CallGroup {
  readonly site: TrackedCall['site']
  readonly calls: TrackedCall[]
  readonly endings: Ending[]
  /** The worker's id of the window, while that is open. */
  windowId: string | undefined
  /** How many waits for the user there are, and whether the files stay watched meanwhile. */
  pause: { waits: number; isWatched: boolean } | undefined
  /** The worker's answers so far. Each request waits for the one before. */
  requests: Promise<void>
}

/**
 * Tells the worker, from DSH's thread, when the agent's calls may write. No fault here reaches a call: it runs all the
 * same, and stays without the record that would prove it.
 */
export class Tracker {
  readonly #files: EngineClient
  readonly #onError: (error: unknown) => void
  /** By agent. */
  readonly #groups = new Map<string, CallGroup>()
  /** For each session, the anchors of the steps that have a job running. */
  readonly #jobs = new Map<string, readonly string[]>()
  /** The anchors of the steps in which something has gone unrecorded. No call of theirs is proved any more. */
  readonly #faultySteps = new Set<string>()

  constructor(files: EngineClient, onError: (error: unknown) => void) {
    this.#files = files
    this.#onError = onError
  }

  /** A session has opened, or has a new message. The scan runs while the model thinks. */
  prepare(session: SessionRef, anchor?: string, jobs: readonly Origin[] = []): void {
    this.#files.call('prepare', session, anchor, jobs).catch(this.#onError)
  }

  /** The end of a turn. */
  async settle(sessionId: string): Promise<void> {
    if (this.#files.running) await this.#files.call('settle', sessionId).catch(this.#onError)
  }

  /** Runs a call that may write anything, inside a window. */
  async window<T>(
    call: TrackedCall,
    signal: AbortSignal,
    run: () => Promise<T>,
    ending: (origin: Origin) => Ending,
  ): Promise<T> {
    const { site, command } = call
    const joined = this.#groups.get(site.agentId)
    const group = joined ?? newGroup(site)
    this.#groups.set(site.agentId, group)
    group.calls.push(call)
    if (!joined) this.#open(group)
    else if (group.pause?.isWatched === false)
      this.fault(site, new Error(`${site.tool} ran during a wait for the user`))
    else if (command) this.#request(group, (id) => id && this.#files.call('addCommand', id, command))
    try {
      await untilAborted(group.requests, signal)
      return await run()
    } finally {
      if (group.endings.push(ending(group.site)) === group.calls.length) {
        this.#groups.delete(site.agentId)
        this.#close(group, true)
        await untilAborted(group.requests, signal)
      }
    }
  }

  /**
   * Takes a wait for the user out of the agent's window. A script, or another call, may go on meanwhile, and is then
   * watched as a job is.
   */
  async pause<T>(agentId: string, isScript: (tool: string) => boolean, wait: () => Promise<T>): Promise<T> {
    const group = this.#groups.get(agentId)
    if (!group) return wait()
    group.pause ??= { waits: 0, isWatched: isScript(group.site.tool) || group.calls.length - group.endings.length > 1 }
    const { pause } = group
    if (pause.waits++ === 0) this.#close(group, false)
    try {
      await group.requests
      return await wait()
    } finally {
      if (--pause.waits === 0) {
        group.pause = undefined
        if (this.#groups.get(agentId) === group) this.#open(group)
        if (pause.isWatched) this.#request(group, () => this.#tellJobs(group.site.session.id))
        await group.requests
      }
    }
  }

  /** Keeps what is at `path` now. Gives the edit's id, unless that failed. */
  beginEdit(site: CallSite, path: string): Promise<string | undefined> {
    return this.#files.call('beginEdit', site, path).catch((error) => this.fault(site, error))
  }

  /** The tool that began these edits has ended. The last one's record proves the call. */
  async endEdits(
    site: CallSite,
    ids: readonly (string | undefined)[],
    proves: string[],
    failed: boolean,
  ): Promise<void> {
    for (const id of ids.filter((each) => each !== undefined)) {
      const proved = id === ids.at(-1) ? this.#unlessFaulty(site, proves) : []
      await this.#files.call('endEdit', id, proved, failed).catch((error) => this.fault(site, error))
    }
  }

  /** For calls that wrote nothing but what is recorded already. */
  prove(site: CallSite, proves: string[]): void {
    if (this.#unlessFaulty(site, proves).length > 0) this.#files.call('prove', site, proves).catch(this.#onError)
  }

  /** Something that an agent wrote has gone unrecorded, so its step is a gap. */
  fault(site: CallSite, error: unknown): undefined {
    this.#onError(error)
    // The call that started a subagent may have been proved long since, so the ledger is told too.
    this.#files.call('unrecorded', site).catch(this.#onError)
    this.#faultySteps.add(site.anchor)
  }

  /** A job has started or ended. `anchors` are those of the session's steps that have one running. */
  jobsChanged(sessionId: string, anchors: readonly string[]): void {
    const hasEnded = this.#jobs.get(sessionId)?.some((anchor) => !anchors.includes(anchor)) ?? true
    this.#jobs.set(sessionId, anchors)
    if (hasEnded) this.#tellJobs(sessionId)
  }

  /** The processes that the commands of these steps left running. */
  async strays(sessionId: string, anchors: readonly string[]): Promise<Stray[]> {
    return this.#files.running ? this.#files.call('strays', sessionId, anchors) : []
  }

  /** Ends those processes, and gives them. */
  async stopStrays(sessionId: string, anchors: readonly string[]): Promise<Stray[]> {
    return this.#files.running ? this.#files.call('stopStrays', sessionId, anchors) : []
  }

  #open(group: CallGroup): void {
    const commands = group.calls.flatMap(({ command }) => command ?? [])
    this.#request(group, async () => {
      group.windowId = await this.#files.call('openWindow', group.site, commands)
    })
  }

  #close(group: CallGroup, isLast: boolean): void {
    const { site, calls, endings, pause } = group
    const startedJob = endings.some((each) => each.startedJob)
    const hasJob = startedJob || (!isLast && pause?.isWatched === true)
    const isUnsandboxed = endings.some((each) => each.isUnsandboxed)
    this.#request(group, async (id) => {
      const proves = isLast
        ? this.#unlessFaulty(
            site,
            calls.flatMap((call) => call.proves),
          )
        : []
      group.windowId = undefined
      // The calls ended while they waited for the user.
      if (!id) return this.prove(site, proves)
      await this.#files.call('closeWindow', site.session.id, id, proves, hasJob, isUnsandboxed)
      // The job may have ended before the worker heard of its start.
      if (startedJob && !this.#jobs.get(site.session.id)?.includes(site.anchor)) this.#tellJobs(site.session.id)
    })
  }

  #request(group: CallGroup, send: (windowId: string | undefined) => unknown): void {
    group.requests = group.requests
      .then(async () => void (await send(group.windowId)))
      .catch((error) => this.fault(group.site, error))
  }

  #unlessFaulty({ anchor }: CallSite, proves: string[]): string[] {
    return this.#faultySteps.has(anchor) ? [] : proves
  }

  #tellJobs(sessionId: string): void {
    const waiting = [...this.#groups.values()].flatMap(({ site, pause }) =>
      site.session.id === sessionId && pause?.isWatched ? site.anchor : [],
    )
    const running = [...(this.#jobs.get(sessionId) ?? []), ...waiting]
    if (this.#files.running) this.#files.call('jobsEnded', sessionId, running).catch(this.#onError)
  }
}

function newGroup(site: CallGroup['site']): CallGroup {
  return { site, calls: [], endings: [], windowId: undefined, pause: undefined, requests: Promise.resolve() }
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
