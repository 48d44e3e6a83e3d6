import type { CallControl, EngineClient } from '../../engine/api.ts'
import { because, type Diagnosis, type ErrorCode, type Outcome, RewindError, toRefusal } from '../../protocol/index.ts'
import {
  canContinue,
  endAfter,
  exchangeOf,
  findNodes,
  findPresentPrompt,
  findPrompt,
  findStepAnywhere,
  stepsOf,
} from '../conversation/exchanges.ts'
import { type Node, surfaceAt } from '../conversation/nodes.ts'
import { pageOf } from '../conversation/page.ts'
import { answerIn, describeSteps } from '../conversation/steps.ts'
import { transcriptOf } from '../conversation/transcript.ts'
import { viewOf } from '../conversation/view.ts'
import { continueAgent, draftOf, sendDraft } from '../dsh/prompts.ts'
import { isSubagent } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Context } from '../dsh/types.ts'
import type { Folds } from '../fold/folds.ts'
import { activeMark, messageOrigin } from '../fold/region.ts'
import type { MoveOrder, Moves } from '../rewind/moves.ts'
import type { Outcomes } from '../rewind/outcomes.ts'
import type { UnsavedEditors } from '../rewind/unsaved-editors.ts'
import type { CallOptions, RewindService } from './api.ts'
import type { FaultLog } from './faults.ts'
import { NamedContent } from './named-content.ts'
import type { OpenSessions } from './open-sessions.ts'
import type { SessionList } from './session-list.ts'

/** The failures that are no answer to a bad request, and that a bug report needs. */
const FAULTS: ReadonlySet<ErrorCode> = new Set([
  'INTERNAL',
  'WRITE_FAILED',
  'UNFINISHED',
  'CANNOT_RESUME',
  'REPORT_FAILED',
  'UNSUPPORTED_HOST',
  'UNSUPPORTED_STORE',
])

interface Parts {
  readonly ctx: Context
  readonly sessions: Sessions
  readonly open: OpenSessions
  readonly list: SessionList
  readonly moves: Moves
  readonly folds: Folds
  readonly files: EngineClient
  readonly editors: UnsavedEditors
  readonly outcomes: Outcomes
  readonly faults: FaultLog
  doctor(): Promise<Diagnosis>
}

function controlOf({ signal = new AbortController().signal, onProgress = () => {} }: CallOptions = {}): CallControl {
  return { signal, onProgress }
}

function base64(bytes: Uint8Array): { base64: string } {
  return { base64: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64') }
}

function anchorsOf(groups: readonly Node[][]): string[][] {
  return groups.map((nodes) => nodes.map(({ key }) => key))
}

function recordingFaults(service: RewindService, faults: FaultLog): RewindService {
  const methods = Object.entries(service).map(([name, method]) => [
    name,
    async (...args: unknown[]) => {
      try {
        return await method(...args)
      } catch (error) {
        if (FAULTS.has(toRefusal(error).code)) faults.record(error)
        throw error
      }
    },
  ])
  return Object.fromEntries(methods)
}

/** The one service behind the command, the tools, the socket and DSH's page. */
export function createService(parts: Parts): RewindService {
  const { ctx, sessions, open, list, moves, folds, files, editors, outcomes } = parts
  // Two lists, so that a session's many diffs cannot push out the preview that the user is reading.
  const [inPlans, inDiffs] = [new NamedContent(), new NamedContent()]
  const namedFor = (sessionId: string, hash: string): string | undefined =>
    inPlans.pathOf(sessionId, hash) ?? inDiffs.pathOf(sessionId, hash)

  async function changingQuarantine<T>(change: Promise<T>): Promise<T> {
    try {
      return await change
    } finally {
      list.pushes.emit('quarantineChanged', {})
    }
  }

  async function move(
    { sessionId, ...order }: MoveOrder & { sessionId: string },
    call?: CallOptions,
  ): Promise<Outcome> {
    const agent = await open.claim(sessionId)
    try {
      return await changingQuarantine(moves.apply(agent, order, controlOf(call), call?.client))
    } catch (error) {
      // The worker may have died on either side of the commit.
      if (error instanceof RewindError && error.code === 'INTERNAL') await open.recover(agent)
      throw error
    }
  }

  /** A conversation cannot be continued while its agent runs. */
  const isRunning = (sessionId: string): boolean => sessions.agent(sessionId)?.status === 'running'

  const service: RewindService = {
    rewind: (agent, signal) => folds.fold(agent, activeMark, controlOf({ signal })),
    move,
    apply: move,
    sessions: ({ folders }) => list.list(folders),
    async view({ sessionId }) {
      const { ref, timeline } = await open.log(sessionId)
      const running = isRunning(sessionId)
      const view = await viewOf(timeline, (exchanges) => files.call('listFiles', ref, anchorsOf(exchanges)))
      return { ...view, canContinue: view.canContinue && !running }
    },
    async page({ sessionId }) {
      const { header, ref, timeline, boundaries, length } = await sessions.read(sessionId)
      const readOnly = isSubagent(header)
      const page = pageOf(timeline, boundaries, ref.fork?.time)
      return { ...page, length, readOnly, latest: readOnly ? undefined : page.latest }
    },
    async steps({ sessionId, messageId }) {
      const { ref, timeline } = await open.log(sessionId)
      const prompt = findPrompt(timeline, messageId)
      const steps = stepsOf(exchangeOf(timeline, prompt))
      const shown = new Set(surfaceAt(endAfter(timeline, prompt)))
      return describeSteps(steps, shown, await files.call('listFiles', ref, anchorsOf(steps)))
    },
    async changes({ sessionId, messageId, step, path }) {
      const { ref, timeline } = await open.log(sessionId)
      const anchors = findNodes(timeline, messageId, step).map(({ key }) => key)
      const changes = await files.call('changes', ref, anchors, true, path)
      // Where the user saved in the middle of a turn, its diff starts from a merge, which the ledger does not know.
      inDiffs.add(sessionId, changes)
      return changes
    },
    async hunks({ sessionId, before, after }) {
      const { ref } = await open.log(sessionId)
      const [first, second] = [before, after].map((hash) => namedFor(sessionId, hash))
      // The engine takes the path as word for both sides, so it is given only where an answer has named both.
      return files.call('hunks', ref, before, after, second === undefined ? undefined : first)
    },
    merge: ({ base, mine, theirs }) => files.call('merge', base, mine, theirs),
    transcript: async ({ sessionId, ...part }) => transcriptOf((await open.log(sessionId)).timeline, part),
    async draft({ sessionId, messageId, step }) {
      const { timeline } = await open.log(sessionId)
      const prompt = findPrompt(timeline, messageId)
      if (step === undefined) return draftOf(ctx, prompt.item)
      return { text: answerIn(findStepAnywhere(timeline, prompt, step)) ?? '', images: [] }
    },
    async send({ sessionId, draft }) {
      await sendDraft(ctx, await open.claim(sessionId), draft)
      return null
    },
    async continue({ sessionId }) {
      const agent = await open.claim(sessionId)
      if (moves.isMoving(agent)) throw new RewindError('AGENT_BUSY', because('move'))
      if (isRunning(sessionId)) throw new RewindError('AGENT_BUSY', because('turn'))
      if (!canContinue(sessions.logOf(agent).timeline)) throw new RewindError('NOTHING_TO_CONTINUE')
      continueAgent(agent)
      return null
    },
    async stop({ sessionId, target }) {
      await open.log(sessionId)
      const agent = sessions.agent(sessionId)
      if (agent) await moves.stop(agent, target ? { target } : 'all')
      return null
    },
    async plan({ sessionId, ...request }, call) {
      const plan = await moves.preview(await open.log(sessionId), request, call?.client)
      inPlans.add(sessionId, plan.rows)
      return plan
    },
    async outcome({ sessionId, ...which }) {
      const { timeline } = await open.log(sessionId)
      const agent = sessions.agent(sessionId)
      if (agent) await moves.settled(agent)
      return (await outcomes.find(timeline, which)) ?? null
    },
    async fold({ sessionId, messageId, focus, stop }, call) {
      const agent = await open.claim(sessionId)
      const { timeline } = sessions.logOf(agent)
      findPresentPrompt(timeline, messageId)
      if (!folds.isFolding(agent)) {
        if (stop) await moves.stop(agent, 'turn')
        await moves.assertStill(agent, [])
      }
      const result = await folds.fold(agent, (now) => messageOrigin(now, messageId), controlOf(call), focus)
      return { ...result, operationId: timeline.operations.at(-1)?.operationId ?? '' }
    },
    async content({ sessionId, hash }) {
      const { ref } = await open.log(sessionId)
      return base64(await files.call('content', ref, hash, namedFor(sessionId, hash)))
    },
    quarantine: () => files.call('quarantine'),
    quarantineRead: async ({ name, ...slot }) => base64(await files.call('quarantineRead', slot, name)),
    async quarantinePutBack({ name, ...slot }, call) {
      await changingQuarantine(files.watch('putBack', controlOf(call), slot, name))
      return null
    },
    async quarantineDiscard({ sessionId, slot, name }) {
      if (slot === undefined && name !== undefined) throw new RewindError('BAD_REQUEST', because('name-needs-slot'))
      await changingQuarantine(files.call('discard', sessionId, slot, name))
      return null
    },
    usage: () => files.call('usage'),
    doctor: parts.doctor,
    async unsaved({ paths }, call) {
      editors.report(call?.client, paths)
      return null
    },
    // With no worker there is no open window, and so nobody else to whom a save could be credited.
    willSave: async ({ path }) => (files.running ? files.call('willSave', path).then(() => null) : null),
    didSave: async ({ path, hash }) => (files.running ? files.call('didSave', path, hash).then(() => null) : null),
  }
  return recordingFaults(service, parts.faults)
}
