import type { Config } from '../../config.ts'
import type { CallControl, EngineClient } from '../../engine/api.ts'
import { type FoldResult, newOperationId, RewindError } from '../../protocol/index.ts'
import { ownId } from '../conversation/ids.ts'
import { isPrompt, originals } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { totalChars } from '../conversation/view.ts'
import type { ControlTurns } from '../dsh/control-turn.ts'
import type { SessionLog } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import { prepareReport, writeTodos } from '../dsh/surface.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { keptIn, runningWork } from './kept.ts'
import { type Origin, originId, regionFrom } from './region.ts'
import { writeReport } from './report.ts'
import { instructionFor, reportSummary, reportText } from './wording.ts'

interface Parts {
  readonly ctx: Context
  readonly config: Config
  readonly sessions: Sessions
  readonly turns: ControlTurns
  readonly files: EngineClient
  /** A fold of this agent has begun or ended. */
  onChange(agent: Agent): void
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
    control: CallControl,
    focus?: string,
  ): Promise<FoldResult> {
    const { sessions, turns, onChange } = this.parts
    if (this.running.has(agent)) throw new RewindError('FOLD_IN_PROGRESS')
    const log = sessions.logOf(agent)
    this.running.add(agent)
    onChange(agent)
    try {
      if (agent.status === 'running') {
        const { result, commit } = await this.prepare(agent, log, find(log.timeline), control, focus)
        commit()
        return result
      }
      let result: FoldResult | undefined
      await turns.run(agent, async (held) => {
        const signal = AbortSignal.any([control.signal, held])
        const prepared = await this.prepare(agent, log, find(log.timeline), { ...control, signal }, focus)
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

  /** Gets the report, and checks that it can be written. */
  private async prepare(
    agent: Agent,
    log: SessionLog,
    origin: Origin,
    control: CallControl,
    focus: string | undefined,
  ): Promise<{ result: FoldResult; commit(): void }> {
    const { ctx, config, files } = this.parts
    const { reportLanguage: locale } = config
    const region = regionFrom(log.timeline, origin)
    const foldedChars = totalChars(region.nodes)
    const nodes = originals(region.nodes)
    const kept = keptIn(nodes)
    const assertShorter = (text: string): void => {
      if (text.length >= foldedChars) throw new RewindError('SHRINK', `${text.length} ≥ ${foldedChars}`)
    }
    // Spares a model call where even an empty report would be too long.
    assertShorter(reportText(locale, origin, '', { ...kept, changed: [] }))
    // The ledger also knows what the shell changed. A subagent has no ledger, and a fold must work without one.
    const recorded = files
      .call(
        'changes',
        log.ref,
        nodes.map(({ key }) => key),
        false,
      )
      .catch(() => [])
    const body = await writeReport(ctx, agent, log, config.maxSummarizationRetries, {
      history: region.history,
      instruction: instructionFor(
        locale,
        origin,
        { checkpoint: config.checkpointToolName, fold: config.toolName },
        focus,
      ),
      route: { provider: config.summarizationProvider, model: config.summarizationModel },
      maxTokens: config.maxTokens,
      signal: control.signal,
      onText: (done) => control.onProgress({ phase: 'reporting', done }),
    })
    const changed = await recorded
    const text = reportText(locale, origin, body, {
      ...kept,
      changed: changed.length > 0 ? changed : kept.changed,
      running: runningWork(ctx, agent, log.timeline),
    })
    assertShorter(text)
    if (control.signal.aborted) throw new RewindError('CANCELLED')
    region.assertUnchanged()
    const markId = originId(origin)
    const write = prepareReport(ctx, agent, log, region.items, {
      id: ownId({ kind: 'fold', operationId: newOperationId(), ref: markId }),
      text,
      summary: reportSummary(locale, nodes.filter(({ item }) => item.role === 'assistant').length),
      prompts: nodes.filter(isPrompt).map(({ item }) => item),
    })
    return {
      result: {
        markId,
        foldedNodes: region.nodes.length,
        start: region.items[0]?.seq ?? 0,
        end: region.items.at(-1)?.seq ?? 0,
        foldedChars,
        reportChars: text.length,
      },
      commit() {
        region.assertUnchanged()
        write()
      },
    }
  }
}
