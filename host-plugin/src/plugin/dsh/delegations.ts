import type { ToolExecutionResult } from '@deepseek-ai/dsh-tools'
import type { TrackedCall, Tracker } from '../tracking/tracker.ts'
import type { Families } from './family.ts'
import type { Agent, Context } from './types.ts'

/** A call that starts or instructs subagents, until they have all come to rest. */
interface Delegation {
  readonly call: TrackedCall
  readonly root: Agent
  hasReturned: boolean
  sawSubagent: boolean
  /** A provider ran a subagent in another process, where no hook shows what it writes. */
  sawRemote: boolean
}

/** Proves the calls that leave their writing to subagents, whose own calls are tracked under the same step. */
export class Delegations {
  readonly #pending = new Set<Delegation>()
  readonly #families: Families
  readonly #tracker: Tracker

  constructor(ctx: Context, families: Families, tracker: Tracker) {
    this.#families = families
    this.#tracker = tracker
    // The event does not say whose call it is.
    ctx.on('subagent/start', ({ local }) => {
      for (const delegation of this.#pending) delegation.sawRemote ||= local === false && !delegation.hasReturned
    })
  }

  /** `args` may name a subagent, whose further work is then this step's. */
  async run(call: TrackedCall, root: Agent, args: unknown, run: () => Promise<ToolExecutionResult>) {
    const { site } = call
    const { origins } = this.#families
    const instructed = Object.values(args ?? {}).filter((value) => origins.has(value))
    for (const id of instructed) origins.set(id, site)
    const delegation = { call, root, hasReturned: false, sawSubagent: instructed.length > 0, sawRemote: false }
    this.#pending.add(delegation)
    let mayStartNone = true
    try {
      const result = await run()
      mayStartNone = result.isError || site.tool === 'workflow'
      return result
    } finally {
      delegation.hasReturned = true
      if (delegation.sawRemote || !(delegation.sawSubagent || mayStartNone)) {
        this.#pending.delete(delegation)
        this.#tracker.fault(site, new Error(`${site.tool} ran a subagent out of sight`))
      }
      this.proveRested(root)
    }
  }

  /** A subagent has begun to run. A message that is being sent has most likely woken it. */
  started(agent: Agent): void {
    const { origins } = this.#families
    const underWay = [...this.#pending].filter(
      ({ root, hasReturned }) => root === this.#families.rootOf(agent) && !hasReturned,
    )
    const message = underWay.findLast(({ call }) => call.site.tool === 'send_message')
    if (message) origins.set(agent.id, message.call.site)
    for (const each of underWay) each.sawSubagent ||= each.call.site.anchor === origins.get(agent.id)?.anchor
  }

  /** Proves the calls that have returned, and of whose step no subagent is running. */
  proveRested(root: Agent): void {
    const { origins } = this.#families
    const working = new Set(this.#families.runningSubagents(root).map(({ id }) => origins.get(id)?.anchor))
    for (const delegation of this.#pending) {
      const { site, proves } = delegation.call
      if (delegation.root !== root || !delegation.hasReturned || working.has(site.anchor)) continue
      this.#pending.delete(delegation)
      this.#tracker.prove(site, proves)
    }
  }
}
