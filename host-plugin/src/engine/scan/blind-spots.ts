import { dirname, sep } from 'node:path'

const MAX_SPOTS = 50

/** Sorts blind spots. While there are too many to show or to record, the deepest give way to their parents. */
export function summarise(spots: Iterable<string>): string[] {
  let paths = [...new Set(spots)]
  const depthOf = (path: string): number => path.split(sep).length
  for (let depth = paths.reduce((most, path) => Math.max(most, depthOf(path)), 0); paths.length > MAX_SPOTS; depth--)
    paths = [...new Set(paths.map((path) => (depthOf(path) === depth ? dirname(path) : path)))]
  return paths.sort()
}
