export interface Searchable {
  /** The message's own words. */
  readonly text: string
  /** What else may find it, but ranks lower: the paths that it changed, its session's title. */
  readonly more?: readonly string[]
}

const fold = (text: string): string => text.normalize('NFKC').toLowerCase()

/** Chinese has no spaces, so its characters never make a match part of a longer word. */
const isLetter = (character = ''): boolean => /[\p{L}\p{N}]/u.test(character) && !/\p{sc=Han}/u.test(character)

/** 3 for a whole word, 2 for the start of one, 1 for any other part, 0 for no match. */
function matchOf(text: string, word: string): number {
  let best = 0
  for (let at = text.indexOf(word); at >= 0 && best < 3; at = text.indexOf(word, at + 1)) {
    const starts = !isLetter(text[at - 1]) || !isLetter(word[0])
    const ends = !isLetter(text[at + word.length]) || !isLetter(word.at(-1))
    best = Math.max(best, starts ? (ends ? 3 : 2) : 1)
  }
  return best
}

/**
 * The items that hold every word of `query`, in any order, best first. A word in the message itself outranks any in its
 * paths. Equal items keep their order, and an empty query keeps them all.
 */
export function rankMessages<T>(query: string, items: readonly T[], fieldsOf: (item: T) => Searchable): T[] {
  const words = fold(query).split(/\s+/).filter(Boolean)
  if (words.length === 0) return [...items]
  const scored = items.flatMap((item) => {
    const fields = fieldsOf(item)
    const [text, more] = [fold(fields.text), fold(fields.more?.join('\n') ?? '')]
    const scores = words.map((word) => matchOf(text, word) * 4 || matchOf(more, word))
    return scores.includes(0) ? [] : [{ item, score: scores.reduce((sum, score) => sum + score) }]
  })
  return scored.sort((a, b) => b.score - a.score).map(({ item }) => item)
}
