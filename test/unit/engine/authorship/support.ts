import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import type { ChangeRecord, LedgerEntry } from '../../../../host-plugin/src/engine/ledger/records.ts'
import type { FileView } from '../../../../host-plugin/src/engine/plan/file-side.ts'
import { unseal } from '../../../../host-plugin/src/platform/sealed-line.ts'
import { type Desk, nth, rowsOf } from '../desk.ts'

/** Opens a window for a shell command under the newest message, and gives the function that closes and scans it. */
export async function openFor(desk: Desk, text: string): Promise<(job?: boolean) => Promise<void>> {
  const { engine, agent, cwd } = desk
  const { key } = nth(agent.messages, agent.messages.length - 1)
  const site = { session: agent.ref, anchor: key, agentId: agent.ref.id, tool: 'bash' }
  const id = await engine.openWindow(site, [{ text, cwd }])
  return (job = false) => {
    engine.closeWindow(agent.ref.id, id, [], job)
    return engine.settle(agent.ref.id)
  }
}

/** Runs a command in a window. `meanwhile` is what others do before it ends. */
export async function sh(desk: Desk, text: string, meanwhile?: () => unknown): Promise<void> {
  const close = await openFor(desk, text)
  execFileSync('bash', ['-c', text], { cwd: desk.cwd })
  await meanwhile?.()
  await close()
}

/** The records in the session's ledger file. */
export function recordsOf({ layout, agent }: Desk): ChangeRecord[] {
  const lines = readFileSync(join(layout.ledgers, `${agent.ref.id}.log`), 'utf8').split('\n')
  return lines.map((line) => unseal<LedgerEntry>(line)).filter((entry) => entry?.type === 'record')
}

/** A plan's rows, and then its verdict. */
export function outline(view: FileView): string[] {
  return [...rowsOf(view), view.coverage.verdict]
}
