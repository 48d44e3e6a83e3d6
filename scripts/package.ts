import { join } from 'node:path'
import { buildExtension, TARBALL } from './build.ts'
import { runNode } from './exec.ts'
import { inRoot } from './paths.ts'

export interface Artefacts {
  vsix: string
  tarball: string
}

/** Builds the extension in the empty folder `folder`, and both artefacts in its `dist`. */
export async function packageAll(folder: string): Promise<Artefacts> {
  // The compiler takes a second to load, and most test processes never package.
  const { writeTypes } = await import('./types.ts')
  await buildExtension(folder, writeTypes)
  const vsix = join(folder, 'dist/dsh-rewind.vsix')
  const flags = ['--no-dependencies', '--allow-missing-repository', '--no-rewrite-relative-links']
  await runNode([inRoot('node_modules/@vscode/vsce/vsce'), 'package', ...flags, '--out', vsix], { cwd: folder })
  return { vsix, tarball: join(folder, 'dist', TARBALL) }
}
