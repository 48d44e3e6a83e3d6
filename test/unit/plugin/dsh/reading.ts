import { callKey } from '../../../../host-plugin/src/plugin/conversation/ids.ts'
import type { Timeline } from '../../../../host-plugin/src/plugin/conversation/timeline.ts'
import { Batch } from '../../../../host-plugin/src/plugin/dsh/batch.ts'
import { SessionLog } from '../../../../host-plugin/src/plugin/dsh/session-log.ts'
import type { Event, Json, Version } from './log.ts'

export function readLog(version: Version, events: readonly Event[]): SessionLog {
  return new SessionLog({ version, id: 'session', createdAt: 0, cwd: '/project' } as Json, events as Json, 'checkpoint')
}

export function batchOn(log: SessionLog, tokens = 0): Batch {
  return new Batch(log, () => tokens)
}

/** All that the timeline knows, without a seq. */
export function outline({ nodes, moves, head, surface, side, marks }: Timeline): object {
  return {
    nodes: nodes.map(({ key, parent, covers, reopens, item: { seq: _, event: __, ...item }, side, innerCalls }) => ({
      key,
      parent: parent?.key,
      covers: covers?.map((node) => node.key),
      reopens: reopens?.key,
      item,
      side,
      innerCalls,
    })),
    moves: moves.map(({ from, to, ...move }) => ({ ...move, from: from?.key, to: to?.key })),
    head: head?.key,
    surface: surface.flatMap(({ item, node }) => (item.role === 'system' ? [] : [[item.id, node?.key]])),
    marks: marks.open.map(({ mark, nudges }) => [mark.id, nudges]),
    side,
  }
}

/** What the ledger's records can name: messages and calls. */
export function anchorsOf({ nodes }: Timeline): string[] {
  return nodes.flatMap(({ key, item }) => [key, ...item.calls.map((call) => callKey(key, call.id))])
}
