// What a session should be after any sequence of operations, kept in the plainest way: whole snapshots.

export interface Shown {
  /** One message as the provider gets it. */
  wire: string
  /** The number of the earliest prompt that it stands for. */
  since: number
  /** For a fold's report: what it replaced, and when. */
  fold?: { covers: Shown[]; order: number }
}

/** What the agent wrote. Of `shared.txt` it writes only the first line. */
export type Files = Record<string, string | undefined>

export interface Step {
  before: State
  /** The body of the request that the step answered. */
  request: string
  changes: Files
}

export interface State {
  prompts: { text: string; before: State; steps: Step[] }[]
  surface: Shown[]
  files: Files
  /** Each file that a revert took back, with the step that had changed it. */
  reverted: { name: string; request: string; text: string | undefined }[]
}

/** A recall, a switch or a revert is undone by a return to its state. A fold and an unfold are undone in place. */
type Operation = { from: State } | { folded: Shown } | { unfolded: Shown }

/** Two states are on one path if the trail of one starts with that of the other. */
const trailOf = ({ prompts }: State) => prompts.map(({ text, steps }) => `${text}:${'.'.repeat(steps.length)}`).join('')

export class Reference {
  state: State = { prompts: [], surface: [], files: { 'shared.txt': 'agent' }, reverted: [] }
  userLine = 'user'
  userFiles: Record<string, string> = {}
  readonly #operations: Operation[] = []
  /** Most recent first. */
  readonly #left: State[] = []
  #folds = 0

  tree(): Record<string, string> {
    const { files } = this.state
    const all = { ...files, ...this.userFiles, 'shared.txt': `${files['shared.txt']}\n-\n-\n-\n${this.userLine}\n` }
    return Object.fromEntries(Object.entries(all).filter(([, text]) => text !== undefined))
  }

  branches(): State[] {
    const ends = this.#left.map(trailOf)
    return this.#left.filter((_, index) => {
      const end = ends[index]
      return (
        !trailOf(this.state).startsWith(end) &&
        ends.indexOf(end) === index &&
        !ends.some((other) => other !== end && other.startsWith(end))
      )
    })
  }

  /** `wires` are all the messages before each step, and then those after the last. */
  sent(text: string, steps: Omit<Step, 'before'>[], wires: string[][]): void {
    const before = this.state
    const since = before.prompts.length
    const taken: Step[] = []
    for (const [index, all] of wires.entries()) {
      const { surface, files } = this.state
      this.state = {
        ...before,
        prompts: [...before.prompts, { text, before, steps: [...taken] }],
        surface: [...surface, ...all.slice(surface.length).map((wire) => ({ wire, since }))],
        files: { ...files, ...taken.at(-1)?.changes },
      }
      if (steps[index]) taken.push({ ...steps[index], before: this.state })
    }
  }

  /** A switch, and the first half of any other move. */
  goTo(state: State): void {
    this.#operations.push({ from: this.state })
    this.#leaveFor(state)
  }

  /** A revert of earlier work outlasts a recall. Gives the files of which the model must then be told again. */
  recall(to: State): string[] {
    const requests = to.prompts.flatMap(({ steps }) => steps.map(({ request }) => request))
    const lasting = this.state.reverted.filter((each) => requests.includes(each.request) && !to.reverted.includes(each))
    this.goTo(to)
    return this.#takeBack(lasting)
  }

  /** Gives the files of which the model must be told. */
  revert(steps: Step[], names: string[]): string[] {
    this.goTo(this.state)
    return this.#takeBack(
      names.map((name) => {
        const { request, before } = steps.find(({ changes }) => name in changes)
        return { name, request, text: before.files[name] }
      }),
    )
  }

  told(notice: string): void {
    const { prompts, surface } = this.state
    this.state = { ...this.state, surface: [...surface, { wire: notice, since: prompts.length - 1 }] }
  }

  get canUndo(): boolean {
    const last = this.#operations.at(-1)
    if (!last || 'from' in last) return last !== undefined
    return ('folded' in last ? [last.folded] : last.unfolded.fold.covers).every((shown) =>
      this.state.surface.includes(shown),
    )
  }

  undo(): void {
    const last = this.#operations.pop()
    if ('from' in last) this.#leaveFor(last.from)
    else if ('folded' in last) this.#replace([last.folded], last.folded.fold.covers)
    else this.#replace(last.unfolded.fold.covers, [last.unfolded])
  }

  /** Where on the surface a fold from this message begins, or -1. */
  foldStart(number: number): number {
    return this.state.surface.findIndex(({ since }) => since >= this.state.prompts.length - number)
  }

  fold(start: number, wire: string): void {
    const covers = this.state.surface.slice(start)
    const folded = { wire, since: covers[0].since, fold: { covers, order: ++this.#folds } }
    this.#operations.push({ folded })
    this.#replace(covers, [folded])
  }

  compact(end: number, wire: string): void {
    this.#replace(this.state.surface.slice(0, end), [{ wire, since: 0 }])
  }

  latestFold(): Shown | undefined {
    return this.state.surface.filter(({ fold }) => fold).sort((a, b) => b.fold.order - a.fold.order)[0]
  }

  unfold(): void {
    const unfolded = this.latestFold()
    this.#operations.push({ unfolded })
    this.#replace([unfolded], unfolded.fold.covers)
  }

  #takeBack(reverted: State['reverted']): string[] {
    const files = { ...this.state.files, ...Object.fromEntries(reverted.map(({ name, text }) => [name, text])) }
    this.state = { ...this.state, files, reverted: [...this.state.reverted, ...reverted] }
    return reverted.map(({ name }) => name)
  }

  #replace(old: Shown[], by: Shown[]): void {
    const { surface } = this.state
    this.state = { ...this.state, surface: surface.toSpliced(surface.indexOf(old[0]), old.length, ...by) }
  }

  #leaveFor(state: State): void {
    this.#left.unshift(this.state)
    this.state = state
  }
}
