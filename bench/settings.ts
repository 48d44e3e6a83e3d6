export interface Settings {
  /** The plugin's. */
  readonly tarball: string
  readonly vsix: string
  /** The folder whose files the trees are made of. */
  readonly source: string
  readonly rounds: number
  /** Each case of `growth.ts` runs at these multiples of its usual size. */
  readonly scales: readonly number[]
}
