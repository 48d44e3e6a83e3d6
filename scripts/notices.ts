import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Metafile } from 'esbuild'
import { inRoot } from './paths.ts'

export const NOTICES_FILE = 'THIRD-PARTY-NOTICES.txt'

/** The licence of every library that has code in these bundles. */
export function noticesFor(bundles: Metafile[]): string {
  const folders = bundles
    .flatMap((bundle) => Object.values(bundle.outputs))
    .flatMap((output) => Object.keys(output.inputs))
    .flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? [])
  return [...new Set(folders)]
    .sort()
    .map((folder) => notice(inRoot(folder)))
    .join(`\n${'-'.repeat(80)}\n\n`)
}

function notice(folder: string): string {
  const { name, version } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'))
  const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry))
  if (!file) throw new Error(`${name} is bundled but has no licence file.`)
  return `${name} ${version}\n\n${readFileSync(join(folder, file), 'utf8').trim()}\n`
}
