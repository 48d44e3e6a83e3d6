/** Twelve numbered lines, some of them replaced. */
export const lines = (changes: Record<number, string> = {}): string =>
  Array.from({ length: 12 }, (_, index) => `${changes[index + 1] ?? `line ${index + 1}`}\n`).join('')
