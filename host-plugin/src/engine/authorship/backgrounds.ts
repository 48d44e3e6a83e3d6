import { type CommandProcess, commandProcesses, filesWrittenBy, STRAY_POLL_MS } from '../../platform/strays.ts'
import type { CallSite } from '../ledger/records.ts'
import { changeTimeOf } from './repeated-changes.ts'
import { isCall, latest, type StepPlace, type Window } from './window.ts'
import type { Workspace } from './workspace.ts'

/** What one step has left running. */
interface Background {
  readonly workspace: Workspace
  readonly window: Window
  readonly agentIds: Set<string>
  /** The process groups that its processes were in at the last look. */
  groups: Set<number>
  openFiles: ReadonlySet<string>
  strays: CommandProcess[]
}

export interface Stray extends Pick<CommandProcess, 'pid' | 'name'> {
  /** Of the step that left it running. */
  readonly anchor: string
  /** It carries the agent's id. Any other only looks like the agent's, and is never ended. */
  readonly isProven: boolean
}

/** A call that has just ended, or one from before this worker. */
interface Starter {
  readonly workspace: Workspace
  readonly site: CallSite & StepPlace
  readonly call?: Window
  /** It started a job, which may be over already. */
  readonly hasJob: boolean
}

/** Keeps a window open for each step whose jobs or stray processes still run. */
export class Backgrounds {
  #all: Background[] = []
  /** For each session, the anchors of the steps that have a job running. */
  readonly #jobs = new Map<string, Set<string>>()
  /** Looks take turns, as each builds on what the last one saw. */
  #lastLook: Promise<void> = Promise.resolve()
  #timer: NodeJS.Timeout | undefined
  readonly #onEnd: (workspace: Workspace, window: Window) => void
  readonly #onError: (error: unknown) => void

  /** `onEnd` is given each window that has been closed, and is owed its scan. */
  constructor(onEnd: (workspace: Workspace, window: Window) => void, onError: (error: unknown) => void) {
    this.#onEnd = onEnd
    this.#onError = onError
  }

  has(sessionId: string): boolean {
    return this.#all.some(({ window }) => window.session.id === sessionId)
  }

  addJob({ session, anchor }: CallSite): void {
    this.#jobs.set(session.id, new Set(this.#jobs.get(session.id)).add(anchor))
  }

  /** Only these steps of the session still have a job running. */
  keepJobs(sessionId: string, anchors: readonly string[]): void {
    this.#jobs.set(sessionId, new Set(anchors.filter((anchor) => this.#jobs.get(sessionId)?.has(anchor))))
  }

  /** As of the last look. */
  strays(sessionId: string, anchors?: readonly string[]): Stray[] {
    return this.#all.flatMap(({ window: { session, anchor }, strays }) =>
      session.id === sessionId && (anchors?.includes(anchor) ?? true)
        ? strays.map(({ pid, name, agentId }) => ({ pid, name, anchor, isProven: agentId !== undefined }))
        : [],
    )
  }

  /** Finds what runs, gives what is new to `starter`, and closes the windows of which nothing runs any more. */
  look(starter?: Starter): Promise<void> {
    const look = this.#lastLook.then(async () => {
      clearTimeout(this.#timer)
      try {
        if (starter || this.#all.length > 0) this.#update(await commandProcesses(), starter)
      } finally {
        if (this.#all.length > 0) this.#timer = setTimeout(() => this.look().catch(this.#onError), STRAY_POLL_MS)
      }
    })
    this.#lastLook = look.catch(() => {})
    return look
  }

  /** Before the thread ends. */
  async stopLooking(): Promise<void> {
    await this.#lastLook
    clearTimeout(this.#timer)
    this.#all = []
  }

  #update(processes: readonly CommandProcess[], starter: Starter | undefined): void {
    if (starter?.hasJob) this.#ensure(starter)
    const byPid = new Map(processes.map((each) => [each.pid, each]))
    const knownOwner = (process: CommandProcess | undefined): Background | undefined =>
      process && (this.#all.find(({ groups }) => groups.has(process.group)) ?? knownOwner(byPid.get(process.parent)))
    const newOwner = (process: CommandProcess): Background | undefined => {
      // The persistent shell is no job's, and what it starts later must not pass for the child of one.
      const isLeft = process.isStray || (starter?.hasJob && !process.inTerminal)
      if (starter && isLeft && isStartedBy(process, starter)) return this.#ensure(starter)
      return process.isStray ? this.#likelyOwner(process) : undefined
    }
    const owned = Map.groupBy(processes, (process) => knownOwner(process) ?? newOwner(process))

    for (const background of [...this.#all]) {
      const { workspace, window } = background
      const own = owned.get(background) ?? []
      background.groups = new Set(own.map(({ group }) => group))
      background.strays = own.filter(({ isStray }) => isStray)
      this.#lookAtOutput(background)
      if (this.#hasJob(window) || background.strays.length > 0) continue
      this.#all = this.#all.filter((other) => other !== background)
      workspace.close(window)
      workspace.afterClose(window)
      this.#onEnd(workspace, window)
    }
  }

  /** Credits a file while the proof holds: as it is closed, or first written. A later change may be the user's. */
  #lookAtOutput(background: Background): void {
    const { workspace, window } = background
    const openFiles = filesWrittenBy(background.groups)
    const closed = [...background.openFiles].filter((path) => !openFiles.has(path))
    const written = [...window.unwritten].flatMap(([path, time]) => (changeTimeOf(path) === time ? [] : path))
    for (const path of [...closed, ...written]) workspace.observe(path)
    workspace.record()
    // A write of the bytes that were there already makes no difference.
    for (const path of written) window.unwritten.delete(path)
    background.openFiles = openFiles
  }

  #hasJob({ session, anchor }: CallSite): boolean {
    return this.#jobs.get(session.id)?.has(anchor) ?? false
  }

  /** A daemon leaves the process group that it was started in. While its agent runs a call, it may be that call's. */
  #likelyOwner({ agentId = '' }: CommandProcess): Background | undefined {
    const candidates = this.#all.filter(
      ({ agentIds, workspace }) =>
        agentIds.has(agentId) &&
        !workspace.windows.some((each) => isCall(each) && each.agentId === agentId && !each.isReady),
    )
    const window = latest(candidates.map((each) => each.window))
    return candidates.find((each) => each.window === window)
  }

  #ensure({ workspace, site, call }: Starter): Background {
    const isSame = ({ window }: Background): boolean =>
      window.session.id === site.session.id && window.anchor === site.anchor
    const background = this.#all.find(isSame) ?? this.#open(workspace, site)
    const { window, agentIds } = background
    agentIds.add(site.agentId)
    if (!call) return background
    window.unsandboxed ??= call.unsandboxed
    for (const paths of ['named', 'written', 'targets', 'repeated'] as const)
      for (const path of call.command[paths]) window.command[paths].add(path)
    for (const [path, time] of call.unwritten) window.unwritten.set(path, time)
    workspace.watch(window, call.command.written)
    return background
  }

  #open(workspace: Workspace, site: Starter['site']): Background {
    const openFiles = (): Set<string> => new Set([...background.openFiles, ...filesWrittenBy(background.groups)])
    const window = workspace.open(site, openFiles)
    const nothing = { groups: new Set<number>(), openFiles: new Set<string>(), strays: [] }
    const background: Background = { workspace, window, agentIds: new Set(), ...nothing }
    this.#all.push(background)
    return background
  }
}

/** A process that hides its agent's id is taken for a call's if it began during that call. */
function isStartedBy({ agentId, age = 0 }: CommandProcess, { site, call }: Starter): boolean {
  if (agentId !== undefined) return agentId === site.agentId
  return call !== undefined && Date.now() - age * 1000 >= call.openedAt - 1000
}
