export function median(values: readonly number[]): number {
  const sorted = values.toSorted((a, b) => a - b)
  const middle = (sorted.length - 1) / 2
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2
}

export async function timed(task: () => Promise<unknown>): Promise<number> {
  const start = performance.now()
  await task()
  return performance.now() - start
}

/** Runs each task once a round, and another one first each round. Gives the median of what each answered. */
export async function interleaved<Name extends string>(
  rounds: number,
  tasks: Record<Name, (round: number) => Promise<number>>,
): Promise<Record<Name, number>> {
  const runs = (Object.keys(tasks) as Name[]).map((name) => ({ name, samples: [] as number[] }))
  for (let round = 0; round < rounds; round++) {
    const first = round % runs.length
    for (const { name, samples } of [...runs.slice(first), ...runs.slice(0, first)])
      samples.push(await tasks[name](round))
  }
  return Object.fromEntries(runs.map(({ name, samples }) => [name, median(samples)])) as Record<Name, number>
}

export const count = (value: number): string =>
  value.toLocaleString('en', { maximumFractionDigits: Math.abs(value) < 100 ? 1 : 0 })
export const ms = (value: number): string => `${count(value)} ms`
export const mb = (bytes: number): string => `${count(bytes / 1e6)} MB`
export const times = (ratio: number): string => `${ratio.toFixed(ratio < 1 ? 2 : 1)}x`

export function heading(title: string): void {
  console.log(`\n### ${title}\n\n| Measure | Rewind | Beside |\n|---|---|---|`)
}

export function row(measure: string, ours: string, beside = ''): void {
  console.log(`| ${measure} | ${ours} | ${beside} |`)
}
