import { buildExtension, buildPlugin } from '../../scripts/build.ts'
import { packageAll } from '../../scripts/package.ts'
import { scratch } from './lifetime.ts'
import { once } from './wait.ts'

// Each test process builds its own copies, so no test sees a stale or half-written `dist`.

const { REWIND_PLUGIN } = process.env

function built(build: (folder: string) => Promise<void>): () => Promise<string> {
  return once(async () => {
    const folder = scratch('build')
    await build(folder)
    return folder
  })
}

/** The folder of the plugin's package. `REWIND_PLUGIN` names one that is built already. */
export const builtPlugin = REWIND_PLUGIN ? async () => REWIND_PLUGIN : built(buildPlugin)
/** The folder of the extension, with the plugin under `dist`. */
export const builtExtension = built(buildExtension)
/** The .vsix and the tarball, as `npm run package` writes them. */
export const packaged = once(() => packageAll(scratch('package')))
