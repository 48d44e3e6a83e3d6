import type { CallControl, EngineClient } from '../../engine/api.ts'
import { hashesOf } from '../../engine/api.ts'
import { type Outcome, type Params, RewindError } from '../../protocol/index.ts'
import { findPrompt } from '../conversation/journey.ts'
import { pageOf } from '../conversation/page.ts'
import { type Exchange, exchangeOf, transcriptOf, viewOf } from '../conversation/view.ts'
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

function anchorsOf(exchanges: readonly Exchange[]): string[][] {
  return exchanges.map((exchange) => exchange.map(({ key }) => key))
}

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
    { sessionId, target, options = {}, planId }: Params<'plan'> & { planId?: string },
    call?: CallOptions,
  ): Promise<Outcome> {
    const agent = await roster.claim(sessionId)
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
      const { hidden, folds, latest } = pageOf(timeline, boundaries, ref.fork?.time)
      return { length, hidden, folds, readOnly, latest: readOnly ? undefined : latest }
    },
    async changes({ sessionId, messageId }) {
      const { ref, timeline } = await roster.log(sessionId)
      return (
        await files.call('changes', ref, anchorsOf([exchangeOf(timeline, findPrompt(timeline, messageId))]), true)
      ).flat()
    },
    transcript: async ({ sessionId, foldId }) => transcriptOf((await roster.log(sessionId)).timeline, foldId),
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
      return folds.fold(agent, (timeline) => messageOrigin(timeline, messageId), watcherOf(call), focus)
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
