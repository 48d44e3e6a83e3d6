import { join, resolve } from 'node:path'

export const ROOT = resolve(import.meta.dirname, '..')

export function inRoot(...parts: string[]): string {
  return join(ROOT, ...parts)
}

/** The Node that runs DSH and the tools. Inside a desktop editor `process.execPath` is Electron. */
export const NODE = process.env.REWIND_NODE ?? process.execPath

export const PNPM = inRoot('node_modules/pnpm/bin/pnpm.cjs')
export const DSH_BIN = resolve(process.env.DSH_BIN ?? inRoot('node_modules/@deepseek-ai/dsh/lib/bin.js'))
