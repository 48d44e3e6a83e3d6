export interface Settings {
  /** The plugin's. */
  readonly tarball: string
  readonly vsix: string
  /** The folder whose files the trees are made of. */
  readonly source: string
  readonly rounds: number
}
