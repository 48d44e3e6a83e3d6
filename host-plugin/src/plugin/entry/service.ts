import type { CallControl, EngineClient } from '../../engine/api.ts'
import { hashesOf } from '../../engine/api.ts'
import { because, type Outcome, type Params, RewindError } from '../../protocol/index.ts'
import { endAfter, exchangeOf, findNodes, findPrompt, stepsOf } from '../conversation/exchanges.ts'
import { type Node, surfaceAt } from '../conversation/nodes.ts'
import { pageOf } from '../conversation/page.ts'
import { describeSteps } from '../conversation/steps.ts'
import { transcriptOf } from '../conversation/transcript.ts'
import { viewOf } from '../conversation/view.ts'
import { draftOf, sendDraft } from '../dsh/drafts.ts'
import type { Families } from '../dsh/family.ts'
import { isSubagent } from '../dsh/session-log.ts'
import type { Sessions } from '../dsh/sessions.ts'
import type { Context } from '../dsh/types.ts'
import type { Folds } from '../fold/folds.ts'
import { activeMark, messageOrigin } from '../fold/region.ts'
import type { Recalls } from '../rewind/recalls.ts'
import type { CallOptions, RewindService } from './api.ts'
import type { Roster } from './roster.ts'

interface Parts {
  readonly ctx: Context
  readonly sessions: Sessions
  readonly families: Families
  readonly roster: Roster
  readonly recalls: Recalls
  readonly folds: Folds
  readonly files: EngineClient
}

function watcherOf({ signal = new AbortController().signal, onProgress = () => {} }: CallOptions = {}): CallControl {
  return { signal, onProgress }
}

function base64(bytes: Uint8Array): { base64: string } {
  return { base64: Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString('base64') }
}

function anchorsOf(groups: readonly Node[][]): string[][] {
  return groups.map((nodes) => nodes.map(({ key }) => key))
}

const unserved = (): Promise<never> => Promise.reject(new RewindError('BAD_REQUEST', because('no-method')))

/** The one service behind the command, the tools, the socket and DSH's page. */
export function createService({ ctx, sessions, families, roster, recalls, folds, files }: Parts): RewindService {
  /** The stored bytes that each session's previews have named. */
  const previewed = new Map<string, Set<string>>()

  async function changingQuarantine<T>(change: Promise<T>): Promise<T> {
    try {
      return await change
    } finally {
      roster.pushes.emit('quarantineChanged', {})
    }
  }

  async function move(
    { sessionId, target, options = {}, planId, stop }: Params<'plan'> & { planId?: string; stop?: boolean },
    call?: CallOptions,
  ): Promise<Outcome> {
    const agent = await roster.claim(sessionId)
    if (stop) await families.stop(agent)
    await families.newsDelivered(agent)
    try {
      return await changingQuarantine(recalls.apply(agent, { target, options, planId }, watcherOf(call)))
    } catch (error) {
      if (!(error instanceof RewindError) || error.code !== 'INTERNAL') throw error
      // The worker may have died on either side of the commit.
      await roster.recover(agent)
      throw error
    }
  }

  return {
    rewind: (agent, signal) => folds.fold(agent, activeMark, watcherOf({ signal })),
    move,
    apply: move,
    sessions: ({ folders }) => roster.list(folders),
    async view({ sessionId }) {
      const { ref, timeline } = await roster.log(sessionId)
      return viewOf(timeline, (exchanges) => files.call('changes', ref, anchorsOf(exchanges), false))
    },
    async page({ sessionId }) {
      const { header, ref, timeline, boundaries, length } = await sessions.read(sessionId)
      const readOnly = isSubagent(header)
      const page = pageOf(timeline, boundaries, ref.fork?.time)
      return { ...page, length, readOnly, latest: readOnly ? undefined : page.latest }
    },
    async steps({ sessionId, messageId }) {
      const { ref, timeline } = await roster.log(sessionId)
      const prompt = findPrompt(timeline, messageId)
      const steps = stepsOf(exchangeOf(timeline, prompt))
      const shown = new Set(surfaceAt(endAfter(timeline, prompt)))
      return describeSteps(steps, shown, await files.call('changes', ref, anchorsOf(steps), false))
    },
    async changes({ sessionId, messageId, step }) {
      const { ref, timeline } = await roster.log(sessionId)
      return (await files.call('changes', ref, anchorsOf([findNodes(timeline, messageId, step)]), true)).flat()
    },
    hunks: unserved,
    merge: unserved,
    continue: unserved,
    outcome: unserved,
    doctor: unserved,
    unsaved: unserved,
    transcript: async ({ sessionId, ...part }) => transcriptOf((await roster.log(sessionId)).timeline, part),
    draft: async ({ sessionId, messageId }) =>
      draftOf(ctx, findPrompt((await roster.log(sessionId)).timeline, messageId).item),
    async send({ sessionId, draft }) {
      await sendDraft(ctx, await roster.claim(sessionId), draft)
      return null
    },
    async stop({ sessionId }) {
      await roster.log(sessionId)
      const agent = sessions.agent(sessionId)
      if (agent) await families.stop(agent)
      return null
    },
    async plan({ sessionId, target, options = {} }) {
      const plan = await recalls.plan(await roster.log(sessionId), target, options)
      const hashes = previewed.get(sessionId) ?? new Set()
      for (const hash of hashesOf(plan.rows)) hashes.add(hash)
      previewed.set(sessionId, hashes)
      return plan
    },
    async fold({ sessionId, messageId, focus }, call) {
      const agent = await roster.claim(sessionId)
      const busy = !folds.isFolding(agent) && families.busy(agent)
      if (busy) throw new RewindError('AGENT_BUSY', busy)
      const result = await folds.fold(agent, (timeline) => messageOrigin(timeline, messageId), watcherOf(call), focus)
      return { ...result, operationId: sessions.logOf(agent).timeline.operations.at(-1)?.operationId ?? '' }
    },
    async content({ sessionId, hash }) {
      const { ref } = await roster.log(sessionId)
      return base64(await files.call('content', ref, hash, previewed.get(sessionId)?.has(hash) ?? false))
    },
    quarantine: () => files.call('quarantine'),
    quarantineRead: async ({ name, ...slot }) => base64(await files.call('quarantineRead', slot, name)),
    async quarantinePutBack({ name, ...slot }, call) {
      await changingQuarantine(files.watch('putBack', watcherOf(call), slot, name))
      return null
    },
    async quarantineDiscard({ sessionId, slot, name }) {
      if (slot === undefined && name !== undefined)
        throw new RewindError('BAD_REQUEST', 'a file is named with its slot')
      await changingQuarantine(files.call('discard', sessionId, slot, name))
      return null
    },
    usage: () => files.call('usage'),
    // With no worker there is no open window, and so nobody else to whom a save could be credited.
    willSave: async ({ path }) => (files.running ? files.call('willSave', path).then(() => null) : null),
    didSave: async ({ path, hash }) => (files.running ? files.call('didSave', path, hash).then(() => null) : null),
  }
}
