import type { ChangedFile } from '../../protocol/index.ts'
import type { Node } from '../conversation/nodes.ts'
import type { Timeline } from '../conversation/timeline.ts'
import { liveJobs } from '../dsh/api/jobs.ts'
import { answeredCalls } from '../dsh/calls.ts'
import { type Steering, steeringIn } from '../dsh/steering.ts'
import { liveSubagents } from '../dsh/subagents.ts'
import type { Agent, Context } from '../dsh/types.ts'
import { pathsOf } from '../tracking/tool-kinds.ts'

/** What code adds to a report, so that it does not depend on the model. */
export interface Kept {
  readonly steering: readonly Steering[]
  readonly read: readonly string[]
  readonly changed: readonly ChangedFile[]
  /** Jobs and subagents, whose ids the model needs to go on with them. */
  readonly running: readonly { readonly kind: 'job' | 'subagent'; readonly id: string; readonly label: string }[]
}

/** A skill or a file of instructions that was loaded twice is kept once, in its later place. */
function withoutRepeats(steering: readonly Steering[]): Steering[] {
  return steering.filter(
    (each, index) =>
      (each.kind !== 'skill' && each.kind !== 'instructions') ||
      steering.findLastIndex(({ text }) => text === each.text) === index,
  )
}

/** What these messages themselves show: the words that steer, and the paths that successful calls named. */
export function keptIn(nodes: readonly Node[]): Kept {
  const named = answeredCalls(nodes).flatMap(({ call, failed }) => (failed ? [] : pathsOf(call)))
  const paths = (access: 'read' | 'changed'): string[] => [
    ...new Set(named.filter((each) => each.access === access).map(({ path }) => path)),
  ]
  return {
    steering: withoutRepeats(steeringIn(nodes)),
    read: paths('read'),
    changed: paths('changed').map((path) => ({ path, label: path })),
    running: [],
  }
}

export function runningWork(ctx: Context, agent: Agent, timeline: Timeline): Kept['running'] {
  return [
    ...liveJobs(ctx, agent).map(({ id, label }) => ({ kind: 'job' as const, id, label })),
    ...liveSubagents(ctx, agent, timeline).map((subagent) => ({ kind: 'subagent' as const, ...subagent })),
  ]
}
