import type { UserMessage } from '@deepseek-ai/dsh-llm'
import { because, newOperationId, RewindError } from '../../protocol/index.ts'
import { ownId, parseOwnId } from '../conversation/ids.ts'
import { ownMessage } from './messages.ts'
import { assertControlTurnWorks, formatOf, hostRefusal } from './support.ts'
import type { Agent, Context } from './types.ts'

/** A cancel can take the ticket away before its turn begins. */
const TICKET_ATTEMPTS = 3

export interface ControlJob {
  /** Appends to the log under this turn. It must not wait for anything. */
  write(turn: number): void
  /** Runs once the turn has ended and is durable, before any prompt that arrived meanwhile is woken. */
  finish?(): Promise<void>
}

/** An idle agent that is kept idle. Prompts that arrive meanwhile wait. */
export interface Hold {
  /** Aborts if the user cancels the agent. */
  readonly signal: AbortSignal
  /** The ids of the messages that were already waiting in its inbox. They start no turn when it is released. */
  readonly parked: ReadonlySet<string>
  /** Runs `write` in a turn of its own, and answers once that turn has ended and is durable. Call it at most once. */
  inTurn(write: ControlJob['write']): Promise<void>
  /** Lets the agent go on. Call it in any case. */
  release(): Promise<void>
}

interface PendingWrite {
  readonly write: ControlJob['write']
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
  private readonly pending = new Map<Agent, PendingWrite>()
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
        const waiting = this.pending.get(agent)
        const owed = step === 1 && waiting?.state === 'due' ? waiting : undefined
        const job = step === 1 && !owed ? await overdue(agent).catch((error) => void onError(error)) : undefined
        if (!owed && !job && !messages.some(isTicket)) return next()
        this.handBack(agent, messages)
        const pending: PendingWrite = owed ?? { write: job?.write ?? (() => {}), state: 'due' }
        if (!owed) {
          this.written(agent, pending)
            .then(() => job?.finish?.())
            .finally(() => this.wake(agent, new Set()))
            .catch(onError)
        }
        try {
          pending.write(turn)
          pending.state = 'written'
        } catch (error) {
          pending.state = { error }
          throw error
        }
        return { kind: 'reject' }
      },
      { prepend: true },
    )
  }

  /** Refuses with `AGENT_BUSY` unless the agent is idle. */
  async hold(agent: Agent): Promise<Hold> {
    assertControlTurnWorks(this.ctx, agent)
    const parked = new Set([...agent.inbox.nextStep, ...agent.inbox.nextTurn].map((message) => message.id))
    const [began, over] = [Promise.withResolvers<AbortSignal>(), Promise.withResolvers<void>()]
    let maintenance: Promise<void>
    try {
      maintenance = agent.runMaintenance((signal) => {
        began.resolve(signal)
        return over.promise
      })
    } catch (cause) {
      throw new RewindError('AGENT_BUSY', because(agent.status === 'running' ? 'turn' : 'maintenance'), { cause })
    }
    let hadTurn = false
    return {
      signal: await began.promise,
      parked,
      inTurn: async (write) => {
        const pending: PendingWrite = { write, state: 'due' }
        hadTurn = true
        this.pending.set(agent, pending)
        this.issueTicket(agent)
        over.resolve()
        await maintenance
        await this.written(agent, pending)
      },
      release: async () => {
        over.resolve()
        await maintenance
        if (!hadTurn) return
        this.pending.delete(agent)
        this.wake(agent, parked)
      },
    }
  }

  /** Holds the idle agent while `prepare` runs, and then writes the job that it gives, if any. */
  async run(agent: Agent, prepare: (signal: AbortSignal) => Promise<ControlJob | undefined>): Promise<void> {
    const hold = await this.hold(agent)
    try {
      const job = await prepare(hold.signal)
      if (job) await hold.inTurn(job.write)
      await job?.finish?.().catch(this.onError)
    } finally {
      await hold.release()
    }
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

  private async written(agent: Agent, pending: PendingWrite): Promise<void> {
    await agent.whenIdle()
    for (let attempt = 1; pending.state === 'due' && attempt < TICKET_ATTEMPTS; attempt++) {
      this.issueTicket(agent)
      await agent.whenIdle()
    }
    if (pending.state === 'due') throw new RewindError('UNFINISHED', because('no-turn'))
    if (pending.state !== 'written')
      throw new RewindError('UNFINISHED', String(pending.state.error), { cause: pending.state.error })
    await this.ctx.sessions.flush(agent.session).catch((cause: unknown) => {
      throw new RewindError('UNFINISHED', String(cause), { cause })
    })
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
