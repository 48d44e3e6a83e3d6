// What a session should be after any sequence of operations, kept in the plainest way: whole snapshots.

export interface Shown {
  /** One message as the provider gets it. */
  wire: string
  /** The number of the earliest prompt that it stands for. */
  since: number
  /** For a fold's report: what it replaced, and when. */
  fold?: { covers: Shown[]; order: number }
}

export interface State {
  prompts: { text: string; before: State }[]
  surface: Shown[]
  /** The files that only the agent writes. */
  files: Record<string, string>
  /** The agent's line of the file that it shares with the user. */
  line: string
}

const texts = (state: State) => state.prompts.map(({ text }) => `${text}\n`).join('')

export class Reference {
  state: State = { prompts: [], surface: [], files: {}, line: 'agent' }
  userLine = 'user'
  userFiles: Record<string, string> = {}
  readonly undoable: State[] = []
  /** Most recent first. */
  #left: State[] = []
  #justSwitched = false
  #folds = 0

  tree(): Record<string, string> {
    return { ...this.state.files, ...this.userFiles, 'shared.txt': `${this.state.line}\n-\n-\n-\n${this.userLine}\n` }
  }

  branches(): State[] {
    const ends = this.#left.map(texts)
    const own = this.#left.filter((_, index) => {
      const end = ends[index]
      return (
        !texts(this.state).startsWith(end) &&
        ends.indexOf(end) === index &&
        !ends.some((other) => other !== end && other.startsWith(end))
      )
    })
    return this.#justSwitched && own[0] !== this.#left[0] ? [this.#left[0], ...own] : own
  }

  sent(text: string, wires: string[], changes: Pick<State, 'files' | 'line'>): void {
    const before = this.state
    const added = wires.map((wire) => ({ wire, since: before.prompts.length }))
    this.state = { ...changes, prompts: [...before.prompts, { text, before }], surface: [...before.surface, ...added] }
  }

  recall(number: number): void {
    this.#move(this.state.prompts.at(-number).before, 'recall')
  }

  switch(number: number): void {
    this.#move(this.branches()[number - 1], 'switch')
  }

  undo(): void {
    this.#move(this.undoable.pop(), 'undo')
  }

  /** Where on the surface a fold from this message begins, or -1. */
  foldStart(number: number): number {
    return this.state.surface.findIndex(({ since }) => since >= this.state.prompts.length - number)
  }

  /** Puts one message in the place of the surface from `start` up to `end`. */
  replace(start: number, end: number, wire: string, kind: 'fold' | 'compaction'): void {
    const covers = this.state.surface.slice(start, end)
    const fold = kind === 'fold' ? { covers, order: ++this.#folds } : undefined
    this.state = {
      ...this.state,
      surface: this.state.surface.toSpliced(start, end - start, { wire, since: covers[0].since, fold }),
    }
  }

  latestFold(): Shown | undefined {
    return this.state.surface.filter(({ fold }) => fold).sort((a, b) => b.fold.order - a.fold.order)[0]
  }

  unfold(): void {
    const report = this.latestFold()
    this.state = {
      ...this.state,
      surface: this.state.surface.flatMap((shown) => (shown === report ? shown.fold.covers : shown)),
    }
    this.#justSwitched = false
  }

  #move(to: State, kind: 'recall' | 'switch' | 'undo'): void {
    if (kind !== 'undo') this.undoable.push(this.state)
    this.#left.unshift(this.state)
    this.#justSwitched = kind === 'switch'
    this.state = to
  }
}
