import type { UserMessage } from '@deepseek-ai/dsh-llm'
import { RewindError } from '../../protocol/index.ts'
import { newOperationId, ownId, parseOwnId } from '../conversation/ids.ts'
import { ownMessage } from './messages.ts'
import { assertDrivable, formatOf, hostRefusal } from './support.ts'
import type { Agent, Context } from './types.ts'

/** A cancel can take the ticket away before its turn begins. */
const TICKET_ATTEMPTS = 3

export interface ControlJob {
  /** Appends to the log under this turn. It must not wait for anything. */
  write(turn: number): void
  /** Runs once the turn has ended and is durable, before any prompt that arrived meanwhile is woken. */
  finish?(): Promise<void>
}

interface Run {
  readonly job: ControlJob
  state: 'due' | 'written' | { error: unknown }
}

function isTicket(message: UserMessage): boolean {
  return parseOwnId(message.id)?.kind === 'ticket'
}

/**
 * Borrows real turns from DSH's loop, in which to write without a model call. DSH accepts assistant and tool events
 * only inside a turn that its loop began, and seeds a fork up to the last turn's end.
 */
export class ControlTurns {
  private readonly ctx: Context
  private readonly runs = new Map<Agent, Run>()
  private readonly onError: (error: unknown) => void

  /** `overdue` gives what a crash left unwritten. It is asked before the first step of each turn. */
  constructor(
    ctx: Context,
    overdue: (agent: Agent) => Promise<ControlJob | undefined>,
    onError: (error: unknown) => void,
  ) {
    this.ctx = ctx
    this.onError = onError
    if (hostRefusal) return
    ctx.on(
      'agent/pre-step',
      async ({ agent, messages, turn, step }, next) => {
        const waiting = this.runs.get(agent)
        const owed = waiting?.state === 'due' ? waiting : undefined
        const job = step === 1 ? (owed?.job ?? (await overdue(agent).catch((error) => void onError(error)))) : undefined
        if (!job && !messages.some(isTicket)) return next()
        this.handBack(agent, messages)
        const run: Run = owed ?? { job: job ?? { write() {} }, state: 'due' }
        if (!owed) this.conclude(agent, run, new Set()).catch(onError)
        try {
          run.job.write(turn)
          run.state = 'written'
        } catch (error) {
          run.state = { error }
          throw error
        }
        return { kind: 'reject' }
      },
      { prepend: true },
    )
  }

  /** Holds the idle agent while `prepare` runs, and then writes the job that it gives in a turn of its own. */
  async run(agent: Agent, prepare: (signal: AbortSignal) => Promise<ControlJob | undefined>): Promise<void> {
    assertDrivable(this.ctx, agent)
    const parked = new Set([...agent.inbox.nextStep, ...agent.inbox.nextTurn].map((message) => message.id))
    let run: Run | undefined
    let held: Promise<void>
    try {
      held = agent.runMaintenance(async (signal) => {
        const job = await prepare(signal)
        if (!job) return
        run = { job, state: 'due' }
        this.runs.set(agent, run)
        this.issueTicket(agent)
      })
    } catch (cause) {
      throw new RewindError('AGENT_BUSY', agent.status === 'running' ? 'a turn' : 'a compaction or another rewind', {
        cause,
      })
    }
    await held
    if (run) await this.conclude(agent, run, parked)
  }

  private issueTicket(agent: Agent): void {
    const ticket = ownMessage(
      formatOf(agent.session.header),
      ownId({ kind: 'ticket', operationId: newOperationId(), ref: '' }),
      'Rewind is updating this session.',
    )
    const { inbox } = agent
    // Sending wakes the loop, which claims at once if it is idle. A job is written whichever message opens the turn.
    agent.followup(ticket)
    if (inbox.nextTurn.length > 1 && inbox.remove(ticket.id)) inbox.prepend('next-turn', ticket)
  }

  /** A turn claims every waiting step message and the first queued prompt. */
  private handBack({ inbox }: Agent, claimed: readonly UserMessage[]): void {
    const last = claimed.at(-1)
    const steps = claimed.slice(0, -1).filter((message) => !isTicket(message))
    if (steps.length > 0) inbox.splice('next-step', 0, 0, steps)
    if (last && !isTicket(last)) inbox.prepend('next-turn', last)
    for (const ticket of inbox.nextTurn.filter(isTicket)) inbox.remove(ticket.id)
  }

  private async conclude(agent: Agent, run: Run, parked: ReadonlySet<string>): Promise<void> {
    try {
      await agent.whenIdle()
      for (let attempt = 1; run.state === 'due' && attempt < TICKET_ATTEMPTS; attempt++) {
        this.issueTicket(agent)
        await agent.whenIdle()
      }
      if (run.state === 'due') throw new RewindError('UNFINISHED', 'DSH started no turn')
      if (run.state !== 'written')
        throw new RewindError('UNFINISHED', String(run.state.error), { cause: run.state.error })
      await this.ctx.sessions.flush(agent.session).catch((cause: unknown) => {
        throw new RewindError('UNFINISHED', String(cause), { cause })
      })
      await run.job.finish?.().catch(this.onError)
    } finally {
      if (this.runs.get(agent) === run) this.runs.delete(agent)
      this.wake(agent, parked)
    }
  }

  /** A rejected turn ends DSH's loop, and what arrived during it would wait for good. Prompts parked earlier stay so. */
  private wake(agent: Agent, parked: ReadonlySet<string>): void {
    const { inbox } = agent
    const arrived = (message: UserMessage): boolean => !parked.has(message.id)
    const prompted =
      inbox.nextTurn.some(arrived) ||
      inbox.nextStep.some((message) => arrived(message) && message.source.kind === 'user')
    const target = inbox.nextTurn.length > 0 ? 'next-turn' : 'next-step'
    const last = (target === 'next-turn' ? inbox.nextTurn : inbox.nextStep).at(-1)
    if (prompted && last && agent.status === 'idle' && inbox.remove(last.id)) agent.send(last, target, true)
  }
}
