import { execFile } from 'node:child_process'
import { NODE } from './paths.ts'

/** Runs a Node script to its end and answers with what it printed. A failure carries all of its output. */
export function runNode(args: string[], options: { cwd?: string; env?: NodeJS.ProcessEnv } = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const child = execFile(NODE, args, { ...options, maxBuffer: 2 ** 26 }, (error, stdout) => {
      if (error) reject(new Error(`${error.message}\n${stdout}`))
      else resolve(stdout)
    })
    child.stdin?.end()
  })
}
