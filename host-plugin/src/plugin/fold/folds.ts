import type { Config } from '../../config.ts'
import type { CallControl, EngineClient } from '../../engine/api.ts'
import { type FoldResult, RewindError } from '../../protocol/index.ts'
import { newOperationId, ownId } from '../conversation/ids.ts'
import { isPrompt, type Node, originals } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { totalChars } from '../conversation/view.ts'
import type { ControlTurns } from '../dsh/control-turn.ts'
import { askForReport, type ReportRequest } from '../dsh/report-call.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import { prepareReport, writeTodos } from '../dsh/surface.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { pathOf } from '../tracking/tool-kinds.ts'
import { type Origin, originId, regionFrom } from './region.ts'
import { instructionFor, type Kept, reportText } from './wording.ts'

interface Parts {
  readonly ctx: Context
  readonly config: Config
  readonly sessions: Sessions
  readonly turns: ControlTurns
  readonly files: EngineClient
  /** A fold of this agent has begun or ended. */
  onChange(agent: Agent): void
}

/** The user's words in these messages, and the paths that their successful calls named. */
function keptOf(nodes: readonly Node[]): Kept {
  const calls = nodes.flatMap(({ item, innerCalls }, index) => {
    const results = nodes.slice(index + 1, index + 1 + item.calls.length)
    const failed = new Set(results.map((result) => result.item.answers?.failed && result.item.answers.callId))
    return [...item.calls.filter((call) => !failed.has(call.id)), ...innerCalls]
  })
  const named = calls.flatMap((call) => pathOf(call) ?? [])
  const paths = (access: string): string[] => [
    ...new Set(named.filter((each) => each.access === access).map(({ path }) => path)),
  ]
  return { said: nodes.filter(isPrompt).map(({ item }) => item.text), read: paths('read'), changed: paths('changed') }
}

/** Replaces part of a conversation with a report. Until its one append, a fold has written nothing. */
export class Folds {
  private readonly parts: Parts
  private readonly running = new Set<Agent>()

  constructor(parts: Parts) {
    this.parts = parts
  }

  isFolding(agent: Agent): boolean {
    return this.running.has(agent)
  }

  /** A running agent is folded in its turn, and an idle one in a control turn. */
  async fold(
    agent: Agent,
    find: (timeline: Timeline) => Origin,
    watcher: CallControl,
    focus?: string,
  ): Promise<FoldResult> {
    const { sessions, turns, onChange } = this.parts
    if (this.running.has(agent)) throw new RewindError('FOLD_IN_PROGRESS')
    const log = sessions.logOf(agent)
    this.running.add(agent)
    onChange(agent)
    try {
      if (agent.status === 'running') {
        const { result, commit } = await this.prepare(agent, log, find(log.timeline), watcher, focus)
        commit()
        return result
      }
      let result: FoldResult | undefined
      await turns.run(agent, async (held) => {
        const signal = AbortSignal.any([watcher.signal, held])
        const prepared = await this.prepare(agent, log, find(log.timeline), { ...watcher, signal }, focus)
        const { todos } = log.timeline.side
        result = prepared.result
        return {
          write() {
            prepared.commit()
            writeTodos(agent, todos)
          },
        }
      })
      return result as FoldResult
    } finally {
      this.running.delete(agent)
      onChange(agent)
    }
  }

  private async prepare(
    agent: Agent,
    log: SessionLog,
    origin: Origin,
    watcher: CallControl,
    focus: string | undefined,
  ): Promise<{ result: FoldResult; commit(): void }> {
    const { ctx, config, files } = this.parts
    const region = regionFrom(log.timeline, origin)
    const { step } = log.timeline
    const foldedChars = totalChars(region.nodes)
    const nodes = originals(region.nodes)
    const kept = keptOf(nodes)
    const shorter = (text: string): string => {
      if (text.length >= foldedChars) throw new RewindError('SHRINK', `${text.length} ≥ ${foldedChars}`)
      return text
    }
    shorter(reportText(config.reportLanguage, origin, '', { ...kept, changed: [] }))
    // The ledger also knows what the shell changed. A subagent has none, and a fold does not depend on it.
    const recorded = files.call('changes', log.ref, [nodes.map(({ key }) => key)], false).catch(() => [])
    const body = await this.report(agent, log, {
      history: region.history,
      instruction: instructionFor(
        config.reportLanguage,
        origin,
        { checkpoint: config.checkpointToolName, fold: config.toolName },
        focus,
      ),
      route: { provider: config.summarizationProvider, model: config.summarizationModel },
      maxTokens: config.maxTokens,
      signal: watcher.signal,
      onText: (done) => watcher.onProgress({ phase: 'reporting', done }),
    })
    const labels = (await recorded).flat().map(({ label }) => label)
    const text = shorter(
      reportText(config.reportLanguage, origin, body, { ...kept, changed: labels.length > 0 ? labels : kept.changed }),
    )
    const assertUnchanged = (): void => {
      const surface = log.timeline.surface.map((slot) => slot.item)
      const grew = surface.length > region.history.length && surface[region.history.length] !== step?.node.item
      if (grew || region.history.some((item, index) => surface[index] !== item)) throw new RewindError('CHANGED')
    }
    if (watcher.signal.aborted) throw new RewindError('CANCELLED')
    assertUnchanged()
    const [markId, { items }] = [originId(origin), region]
    const steps = nodes.filter(({ item }) => item.role === 'assistant').length
    const keeping = nodes.filter(isPrompt).map(({ item }) => item)
    const id = ownId({ kind: 'fold', operationId: newOperationId(), ref: markId })
    const summary = `Folded ${steps} steps into a report`
    const write = prepareReport(ctx, agent, log, items, { id, text, summary, keeping })
    return {
      result: {
        markId,
        foldedNodes: region.nodes.length,
        start: items[0]?.seq ?? 0,
        end: items.at(-1)?.seq ?? 0,
        foldedChars,
        reportChars: text.length,
      },
      commit() {
        assertUnchanged()
        write()
      },
    }
  }

  /** An empty or cut-off report is asked for again, a cut-off one with twice the room. Neither is ever used. */
  private async report(agent: Agent, log: SessionLog, request: ReportRequest): Promise<string> {
    let { maxTokens } = request
    for (let retries = this.parts.config.maxSummarizationRetries; ; retries--) {
      if (request.signal.aborted) throw new RewindError('CANCELLED')
      const answer = await askForReport(this.parts.ctx, agent, log, { ...request, maxTokens })
      if (answer.kind === 'text') return answer.text
      if (!request.signal.aborted && (retries <= 0 || answer.kind === 'refused')) {
        throw new RewindError(
          'REPORT_FAILED',
          answer.kind === 'cut-off' ? `cut off at ${maxTokens} tokens` : answer.cause,
        )
      }
      if (answer.kind === 'cut-off') maxTokens *= 2
    }
  }
}
