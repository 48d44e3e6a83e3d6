import { isDeepStrictEqual } from 'node:util'
import { Disposable, EventEmitter, l10n, workspace } from 'vscode'
import { unsavedEditors } from '../documents/unsaved.ts'
import type { Sessions } from '../host/sessions.ts'
import { pathKey } from '../paths.ts'
import type { Plan, PlanOptions, PlanRow, Target } from '../protocol.ts'
import { batch } from '../timing.ts'
import { explain, isRefusal, notify } from '../ui/notify.ts'

export interface PlanRequest {
  sessionId: string
  target: Target
  options: PlanOptions
}

/** A plan on screen, with the request that gave it. */
export interface Shown {
  request: PlanRequest
  plan: Plan
  /** Why the plan is not the one that the user first saw, or may be out of date. */
  notice?: string
}

/** The open plan. The host keeps no state for it: every choice and every refresh is a new `plan` request. */
export class Preview implements Disposable {
  private readonly changed = new EventEmitter<void>()
  readonly onDidChange = this.changed.event

  shown: Shown | undefined
  /** While the plan runs, its own changes must not refresh it. */
  applying = false

  private readonly sessions: Sessions
  private readonly subscriptions: Disposable
  /** The user's latest choice, which the plan on screen may not reflect yet. */
  private wanted: PlanRequest | undefined
  private choosing: Promise<unknown> = Promise.resolve()
  private latest = 0
  private unsaved = new Set<string>()
  private readonly stale = batch(150, () => void this.refresh())
  private readonly edited = batch(100, () => void this.findUnsaved())

  constructor(sessions: Sessions) {
    this.sessions = sessions
    this.subscriptions = Disposable.from(
      this.changed,
      this.stale,
      this.edited,
      sessions.onDidChange((ids) => this.shown && ids.has(this.shown.plan.sessionId) && this.stale.schedule()),
      workspace.onDidSaveTextDocument(() => this.shown && this.stale.schedule()),
      workspace.onDidChangeTextDocument(() => this.shown && this.edited.schedule()),
      workspace.onDidCloseTextDocument(() => this.shown && this.edited.schedule()),
    )
  }

  open(sessionId: string, target: Target): Promise<void> {
    return this.choose({ sessionId, target, options: {} })
  }

  async setOptions(options: PlanOptions): Promise<void> {
    if (this.wanted) await this.choose({ ...this.wanted, options: { ...this.wanted.options, ...options } })
  }

  setTicks(ticks: ReadonlyMap<string, boolean>): Promise<void> {
    const { tick = [], untick = [] } = this.wanted?.options ?? {}
    const all = new Map([
      ...tick.map((path) => [path, true] as const),
      ...untick.map((path) => [path, false] as const),
      ...ticks,
    ])
    const paths = (ticked: boolean) => [...all.keys()].filter((path) => all.get(path) === ticked)
    return this.setOptions({ tick: paths(true), untick: paths(false) })
  }

  /** The plan on screen, once it reflects every click so far. */
  async settled(): Promise<Shown | undefined> {
    for (let awaited: unknown; awaited !== this.choosing; ) {
      awaited = this.choosing
      await awaited
    }
    return this.shown
  }

  /** Plans again with the same choices. A choice made meanwhile wins. */
  async refresh(): Promise<void> {
    const before = await this.settled()
    if (!before || this.applying) return
    const request = ++this.latest
    try {
      const plan = await this.sessions.request('plan', before.request)
      if (request !== this.latest) return
      const updated = l10n.t('Updated: the files or the conversation changed while this preview was open.')
      const notice = plan.id !== before.plan.id || before.notice === updated ? updated : undefined
      // Redrawing the same rows could cost the user a click.
      if (isDeepStrictEqual(plan, before.plan) && notice === before.notice) return
      await this.show({ request: before.request, plan, notice })
    } catch (error) {
      if (request !== this.latest) return
      if (isRefusal(error, 'NO_SUCH_MESSAGE', 'NO_SUCH_BRANCH', 'NOTHING_TO_UNDO', 'NOTHING_TO_UNFOLD')) {
        this.close()
        notify('info', l10n.t('The conversation has moved, so the preview no longer applies and was closed.'))
      } else await this.show({ ...before, notice: explain(error) })
    }
  }

  close(): void {
    this.latest++
    this.wanted = undefined
    this.shown = undefined
    this.changed.fire()
  }

  isUnsaved({ path }: PlanRow): boolean {
    return this.unsaved.has(pathKey(path))
  }

  private choose(wanted: PlanRequest): Promise<void> {
    const request = ++this.latest
    this.wanted = wanted
    const chosen = this.sessions.request('plan', wanted).then(
      async (plan) => {
        if (request === this.latest) await this.show({ request: wanted, plan })
      },
      (error) => {
        if (request !== this.latest) return
        // The tick boxes go back to the plan that is still on screen.
        this.wanted = this.shown?.request
        this.changed.fire()
        throw error
      },
    )
    this.choosing = chosen.catch(() => undefined)
    return chosen
  }

  private async show(shown: Shown): Promise<void> {
    this.shown = shown
    this.changed.fire()
    await this.findUnsaved()
  }

  private async findUnsaved(): Promise<void> {
    const keys = new Set((await unsavedEditors()).map(({ key }) => key))
    if (keys.size === this.unsaved.size && [...keys].every((key) => this.unsaved.has(key))) return
    this.unsaved = keys
    this.changed.fire()
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}
