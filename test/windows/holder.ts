import { NODE } from '../../scripts/paths.ts'
import { Child } from '../rig/child.ts'

/** libuv's flag for opening a file that nobody else may open, rename or remove. */
export const EXCLUSIVE = 0x10000000

/** Opens a file in another process: as an editor or a server does, or `exclusive`, as a virus scanner may. */
export async function holdOpen(path: string, { exclusive = false } = {}): Promise<Child> {
  const code = `fs.openSync(${JSON.stringify(path)}, ${exclusive ? EXCLUSIVE : 0})
    console.log('open')
    setInterval(() => {}, 1000)`
  const child = new Child(NODE, ['--eval', code], { env: process.env })
  await child.printed(/(open)/)
  return child
}
