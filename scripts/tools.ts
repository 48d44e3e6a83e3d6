import { existsSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { inRoot, NODE } from './paths.ts'

function onPath(name: string): string[] {
  return (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name))
}

export function findChromium(): string {
  const found = process.env.CHROMIUM ?? ['chromium', 'google-chrome'].flatMap(onPath).find(existsSync)
  if (!found) throw new Error('No browser was found. Install Chrome or Chromium, or set CHROMIUM to its executable.')
  return found
}

export interface CodeServer {
  kind: 'code-server'
  node: string
  entry: string
}

export interface Desktop {
  kind: 'desktop'
  executable: string
}

export async function findEditor(): Promise<CodeServer | Desktop> {
  if (process.env.VSCODE_BIN) return { kind: 'desktop', executable: process.env.VSCODE_BIN }
  return { kind: 'code-server', node: NODE, entry: inRoot('.tools/editor/share/code-server/out/node/entry.js') }
}
