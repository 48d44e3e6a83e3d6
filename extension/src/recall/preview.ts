import { isDeepStrictEqual } from 'node:util'
import { Disposable, EventEmitter, l10n, workspace } from 'vscode'
import type { UnsavedFiles } from '../documents/unsaved.ts'
import type { Sessions } from '../host/sessions.ts'
import { type PlanOptions, type PlanRequest, planAgain, type Shown, type Target } from '../protocol.ts'
import { batch } from '../timing.ts'
import { explain, isRefusal, notify } from '../ui/notify.ts'

/** The refusals which mean that a plan's target is gone. */
const TARGET_GONE = [
  'NO_SUCH_MESSAGE',
  'NO_SUCH_STEP',
  'NO_SUCH_BRANCH',
  'NOTHING_TO_UNDO',
  'NOT_LATEST',
  'NOTHING_TO_UNFOLD',
] as const

/** The open plan. The host keeps no state for it: every choice and every refresh is a new `plan` request. */
export class Preview implements Disposable {
  private readonly changed = new EventEmitter<void>()
  readonly onDidChange = this.changed.event

  shown: Shown | undefined
  /** Why the plan is not the one that the user first saw, or may be out of date. */
  notice: string | undefined
  /** While the plan runs, its own changes must not refresh it. */
  applying = false

  private readonly sessions: Sessions
  private readonly subscriptions: Disposable
  /** The user's latest choice, which the plan on screen may not reflect yet. */
  private wanted: PlanRequest | undefined
  private choosing: Promise<unknown> = Promise.resolve()
  private latest = 0
  private readonly stale = batch(150, () => void this.refresh())

  constructor(sessions: Sessions, unsaved: UnsavedFiles) {
    this.sessions = sessions
    this.subscriptions = Disposable.from(
      this.changed,
      this.stale,
      sessions.onDidChange((ids) => this.shown && ids.has(this.shown.plan.sessionId) && this.stale.schedule()),
      workspace.onDidSaveTextDocument(() => this.shown && this.stale.schedule()),
      unsaved.onDidChange(() => this.shown && this.stale.schedule()),
    )
  }

  open(sessionId: string, target: Target): Promise<void> {
    return this.choose({ sessionId, target, options: {} })
  }

  async setOptions(change: (options: PlanOptions) => PlanOptions): Promise<void> {
    if (this.wanted) await this.choose({ ...this.wanted, options: change(this.wanted.options) })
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
    const turn = ++this.latest
    try {
      const now = await planAgain({ plan: (request) => this.sessions.request('plan', request) }, before)
      if (turn !== this.latest) return
      const updated = l10n.t('Updated: the files or the conversation changed while this preview was open.')
      // A running agent changes the plan all the time, and its row says so.
      const changed = now.plan.id !== before.plan.id && !before.plan.busy
      const notice = changed || this.notice === updated ? updated : undefined
      // Redrawing the same rows could cost the user a click.
      if (!isDeepStrictEqual(now, before) || notice !== this.notice) this.show(now, notice)
    } catch (error) {
      if (turn !== this.latest) return
      if (isRefusal(error, ...TARGET_GONE)) {
        this.close()
        notify('info', l10n.t('The conversation has moved, so the preview no longer applies and was closed.'))
      } else this.show(before, explain(error))
    }
  }

  close(): void {
    this.latest++
    this.show(undefined)
  }

  private choose(request: PlanRequest): Promise<void> {
    const turn = ++this.latest
    this.wanted = request
    const chosen = this.sessions.request('plan', request).then(
      (plan) => {
        if (turn === this.latest) this.show({ request, plan })
      },
      (error) => {
        if (turn !== this.latest) return
        // The tick boxes go back to the plan that is still on screen.
        this.show(this.shown, this.notice)
        throw error
      },
    )
    this.choosing = chosen.catch(() => undefined)
    return chosen
  }

  private show(shown: Shown | undefined, notice?: string): void {
    this.shown = shown
    this.wanted = shown?.request
    this.notice = notice
    this.changed.fire()
  }

  dispose(): void {
    this.subscriptions.dispose()
  }
}
