import { mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { isMissing } from '../../platform/errno.ts'
import { seal, unseal } from '../../platform/sealed-line.ts'
import type { Outcome } from '../../protocol/index.ts'
import type { Timeline } from '../conversation/timeline.ts'

/** Over all sessions. An outcome is wanted only soon after its move. */
const KEPT = 20

interface KeptOutcome {
  /** The plan that the client asked for. After a stop, the one that ran has another id. */
  readonly planId: string | undefined
  readonly outcome: Outcome
  /** The ids, in the agent's inbox, of `outcome.queued`. Recovery takes them out if a crash came first. */
  readonly queuedIds: readonly string[]
}

/** The outcomes of the latest moves, for a client that lost its reply or was reloaded. Each is a file named for its operation. */
export class Outcomes {
  private readonly folder: string

  constructor(folder: string) {
    this.folder = folder
  }

  async keep(stored: KeptOutcome): Promise<void> {
    await mkdir(this.folder, { recursive: true, mode: 0o700 })
    await writeFile(join(this.folder, stored.outcome.operationId), seal(stored), { mode: 0o600 })
    // An operation's id sorts by time.
    const old = (await readdir(this.folder)).sort().slice(0, -KEPT)
    await Promise.all(old.map((name) => rm(join(this.folder, name), { force: true })))
  }

  /** The outcome of the session's latest move that matches. A move counts once the conversation has followed it. */
  async find({ moves }: Timeline, which: { operationId?: string; planId?: string }): Promise<Outcome | undefined> {
    const named = moves.filter(({ operationId }) => operationId === (which.operationId ?? operationId))
    for (const { operationId } of named.slice(which.planId === undefined ? -1 : -KEPT).reverse()) {
      const stored = await this.read(operationId)
      if (stored && stored.planId === (which.planId ?? stored.planId)) return stored.outcome
    }
    return undefined
  }

  /** `undefined` if it is gone, or was torn by a crash. */
  async read(operationId: string): Promise<KeptOutcome | undefined> {
    const text = await readFile(join(this.folder, operationId), 'utf8').catch((error: unknown) => {
      if (!isMissing(error)) throw error
    })
    return unseal<KeptOutcome>(text ?? '')
  }
}
