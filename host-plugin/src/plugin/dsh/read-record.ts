import { createHash } from 'node:crypto'
import type { FileSystem, FsObservation, FsTarget, FsVersion } from '@deepseek-ai/dsh-fs'
import type { ToolExecution } from '@deepseek-ai/dsh-tools'
import { type Node, pathTo } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { loseFeature } from './features.ts'
import { serviceFor } from './services.ts'
import type { Agent, Context } from './types.ts'

// DSH lets the agent change a file only while the file has the version, made of its inode and times, that the agent last
// read or wrote. A move changes both what the agent has read and the version of each file that it restores. So each
// observation is kept here with its step and a hash, and DSH's record of a file is put right just before it is used.

/** A larger file must be read again after it was restored. */
const MAX_HASHED_BYTES = 32 * 1024 * 1024

interface Sighting {
  readonly step: Node
  readonly observation: FsObservation
  readonly hash: Promise<string | undefined> | undefined
}

interface SeenFile {
  /** On every branch, oldest first. */
  readonly sightings: Sighting[]
  /** How many moves the session had made when DSH's record of this file was last right. */
  moves: number
  /** A move has removed the file since the agent last saw it. The model is told of that, so it may create it again. */
  removed: boolean
}

const seenFiles = new WeakMap<Agent, Map<FsTarget['targetKey'], SeenFile>>()

/** `undefined` if the file cannot be read, or no longer has this version. */
async function hashOf(fs: FileSystem, target: FsTarget, version: FsVersion): Promise<string | undefined> {
  const bytes = await fs.readBytes(target, undefined, MAX_HASHED_BYTES).catch(() => undefined)
  const after = await fs.stat(target).catch(() => undefined)
  return bytes && after?.version === version ? createHash('sha256').update(bytes).digest('hex') : undefined
}

/** What DSH would have on record, had the file come to its present state without being rewritten. */
async function renewed(fs: FileSystem, target: FsTarget, file: SeenFile, sighting: Sighting): Promise<FsObservation> {
  const { observation } = sighting
  if (observation.kind === 'absent') return observation
  const now = await fs.stat(target).catch(() => undefined)
  if (!now) return file.removed ? { kind: 'absent' } : observation
  if (now.version === observation.version) return observation
  const seen = await sighting.hash
  const same = seen !== undefined && seen === (await hashOf(fs, target, now.version))
  return same ? { kind: 'present', version: now.version } : observation
}

/** Makes DSH's record of the files that an agent has read follow the conversation. */
export function followReadRecord(ctx: Context, timelineOf: (agent: Agent) => Timeline | undefined): void {
  const hashing = new WeakMap<Agent, Promise<unknown>>()
  const onFault = (error: unknown): undefined => void loseFeature('read-record', error)

  function remember(agent: Agent, target: FsTarget, observation: FsObservation): void {
    const timeline = timelineOf(agent)
    const fs = serviceFor(ctx, agent, 'fs')
    if (!timeline?.step || !fs) return
    const hash = observation.kind === 'present' ? hashOf(fs, target, observation.version).catch(onFault) : undefined
    hashing.set(
      agent,
      Promise.all([hashing.get(agent), hash]).then(() => {}),
    )
    const files = seenFiles.get(agent) ?? new Map<FsTarget['targetKey'], SeenFile>()
    const sightings = files.get(target.targetKey)?.sightings ?? []
    sightings.push({ step: timeline.step.node, observation, hash })
    seenFiles.set(agent, files.set(target.targetKey, { sightings, moves: timeline.moves.length, removed: false }))
  }

  /** Answers `unread` for a file that the agent saw only outside the present conversation. */
  async function putRight(agent: Agent, target: FsTarget): Promise<'unread' | undefined> {
    const file = seenFiles.get(agent)?.get(target.targetKey)
    const timeline = timelineOf(agent)
    const fs = serviceFor(ctx, agent, 'fs')
    if (!file || !timeline || !fs || file.moves === timeline.moves.length) return undefined
    const path = new Set(pathTo(timeline.head))
    const sighting = file.sightings.findLast(({ step }) => path.has(step))
    // DSH cannot drop an entry. To a write, a file seen absent is the same as one never seen.
    ctx.emit('fs/observed', target, sighting ? await renewed(fs, target, file, sighting) : { kind: 'absent' }, {
      agent,
    })
    if (!sighting) return 'unread'
    file.moves = timeline.moves.length
    return undefined
  }

  ctx.on('fs/observed', (target, observation, actor) => {
    const { agent, callId } = (actor ?? {}) as Partial<ToolExecution>
    try {
      if (agent && callId) remember(agent, target, observation)
    } catch (error) {
      onFault(error)
    }
  })
  // The agent's next call may change the file, so the hash is taken before this call ends.
  ctx.on('tools/post-execute', async ({ agent }, _, next) => {
    if (agent) await hashing.get(agent)
    return next()
  })
  // From 0.2.2 on a tool can also delete a file. That event has the form of the edit's.
  for (const event of ['fs/write-intent', 'fs/edit-intent', 'fs/delete-intent'] as 'fs/edit-intent'[]) {
    ctx.on(
      event,
      async (target, actor, next) => {
        const { agent } = (actor ?? {}) as Partial<ToolExecution>
        const state = agent && (await putRight(agent, target).catch(onFault))
        // Asked for nobody, DSH gives its own refusal of an unread file, if it has that policy.
        if (state === 'unread') await ctx.waterfall(event, target, undefined, () => undefined)
        return next()
      },
      { prepend: true },
    )
  }
}

/** Call it with the files that a move removed. DSH would refuse to write them again, as "no longer exists". */
export async function forgetFiles(ctx: Context, agent: Agent, paths: readonly string[]): Promise<void> {
  const files = seenFiles.get(agent)
  const fs = serviceFor(ctx, agent, 'fs')
  if (!files || !fs) return
  const forget = async (path: string): Promise<void> => {
    // It cannot be resolved where a folder above it has become a file, and then it cannot be written either.
    const target = await fs.resolve(path).catch(() => undefined)
    const file = target && files.get(target.targetKey)
    if (file) file.removed = true
  }
  await Promise.all(paths.map(forget))
}
