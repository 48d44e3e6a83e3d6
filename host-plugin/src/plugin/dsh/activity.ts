import type { FsTarget } from '@deepseek-ai/dsh-fs'
import type { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools'
import { SEES_STRAYS } from '../../platform/strays.ts'
import type { ToolCall } from '../conversation/entries.ts'
import { callKey } from '../conversation/ids.ts'
import type { OpenStep } from '../conversation/timeline.ts'
import { detaches, type ToolKinds } from '../tracking/tool-kinds.ts'
import type { TrackedCall, Tracker } from '../tracking/tracker.ts'
import { isLocal } from './agent-files.ts'
import { onJobEnd } from './api/jobs.ts'
import type { Families } from './family.ts'
import { serviceFor } from './services.ts'
import type { Sessions } from './sessions.ts'
import { isKnownFormat } from './support.ts'
import type { Agent, Context } from './types.ts'

type Run = () => Promise<ToolExecutionResult>

const SCRIPT_TOOL = 'run_code'
const ASKS = new Set(['ask_user_question', 'exit_plan_mode'])

interface Parts {
  readonly sessions: Sessions
  readonly families: Families
  readonly tracker: Tracker
  readonly kinds: ToolKinds
}

/** Tells the tracker what the agents do, from DSH's hooks. */
export function watchActivity(ctx: Context, { sessions, families, tracker, kinds }: Parts): void {
  /** The edit tools under way, by the call's token. */
  const edits = new Map<unknown, { call: TrackedCall; agent: Agent; ends: ((failed: boolean) => Promise<void>)[] }>()
  /** For each root, the step that was watched from its start, with the calls that it dispatched. */
  const steps = new Map<string, { step: OpenStep; dispatched: Set<string> }>()
  /** For each root, how many delegating calls are under way, and how often a subagent has begun to run. */
  const delegating = new WeakMap<Agent, { calls: number; starts: number }>()

  function describe(root: Agent, agent: Agent, tool: string, callIds: string[]): TrackedCall {
    const { ref, timeline } = sessions.logOf(root)
    const anchor = (timeline.step?.node ?? timeline.head)?.key ?? ''
    return { site: { session: ref, anchor, agentId: agent.id, tool }, proves: callIds.map((id) => callKey(anchor, id)) }
  }

  function pause<T>(agent: Agent, wait: () => Promise<T>): Promise<T> {
    const hasJobs = (): boolean => families.runningJobs(families.rootOf(agent)).length > 0
    return tracker.pause(agent.id, tracker.windowTool(agent.id) === SCRIPT_TOOL, wait, hasJobs)
  }

  async function edit(call: TrackedCall, agent: Agent, exec: ToolExecution, run: Run): Promise<ToolExecutionResult> {
    const ends: ((failed: boolean) => Promise<void>)[] = []
    edits.set(exec.token, { call, agent, ends })
    let failed = true
    try {
      const result = await run()
      failed = result.isError
      return result
    } finally {
      edits.delete(exec.token)
      for (const end of ends) await end(failed)
      if (ends.length === 0 && failed) tracker.prove(call)
      else if (ends.length === 0) tracker.fault(call.site, new Error(`${exec.name} wrote without naming its path`))
    }
  }

  function checkSubagents(root: Agent): void {
    if (!delegating.get(root)?.calls && families.runningSubagents(root).length === 0) tracker.subagentsEnded(root.id)
  }

  async function delegate(call: TrackedCall, root: Agent, run: Run): Promise<ToolExecutionResult> {
    const count = delegating.get(root) ?? { calls: 0, starts: 0 }
    delegating.set(root, count)
    const [starts, running] = [count.starts, families.runningSubagents(root).length > 0]
    count.calls++
    tracker.delegating(root.id)
    try {
      const result = await run()
      // A provider may run its subagent in another process, where no hook shows what it writes.
      const seen = running || count.starts > starts || result.isError || call.site.tool === 'workflow'
      if (seen) tracker.delegated(call)
      else tracker.fault(call.site, new Error(`${call.site.tool} ran a subagent out of sight`))
      return result
    } finally {
      count.calls--
      checkSubagents(root)
    }
  }

  async function track(exec: ToolExecution, agent: Agent, run: Run): Promise<ToolExecutionResult> {
    const root = families.rootOf(agent)
    const asked: ToolCall = { id: exec.callId, name: exec.name, arguments: JSON.stringify(exec.arguments) }
    const kind = kinds.of(asked)
    if (kind === 'inert') return ASKS.has(exec.name) ? pause(agent, run) : run()
    const inLog = agent === root && exec.parent === undefined
    if (inLog) steps.get(root.id)?.dispatched.add(exec.callId)
    if (!isKnownFormat(root.session.header) || !(await isLocal(ctx, agent))) return run()
    const call = describe(root, agent, exec.name, inLog ? [exec.callId] : [])
    if (!SEES_STRAYS && detaches(asked)) tracker.fault(call.site, new Error(`${exec.name} left a process running`))
    if (kind === 'edit') return edit(call, agent, exec, run)
    if (kind === 'delegate') return delegate(call, root, run)
    if (sessions.logOf(root).relocated) tracker.fault(call.site, new Error('DSH moved the session to another folder'))
    const began = Date.now()
    return tracker.window(call, exec.signal, run, () =>
      families.runningJobs(root).some((job) => job.startedAt >= began),
    )
  }

  async function intend<T>(target: FsTarget, actor: object | undefined, next: () => T): Promise<Awaited<T>> {
    const edit = edits.get((actor as ToolExecution | undefined)?.token)
    const path = edit && serviceFor(ctx, edit.agent, 'fs')?.processPath(target)
    if (edit && path) edit.ends.push(await tracker.edit(edit.call, path))
    return await next()
  }

  /** A call that was denied, malformed or cancelled never reaches a hook, and wrote nothing. */
  function proveUndispatched(root: Agent): void {
    const { step, dispatched } = steps.get(root.id) ?? {}
    steps.delete(root.id)
    if (!step) return
    const anchor = step.node.key
    const idle = step.node.item.calls.filter(
      (call) => kinds.of(call) !== 'inert' && !dispatched?.has(call.id) && step.answered.get(call.id) !== false,
    )
    const site = { session: sessions.logOf(root).ref, anchor, agentId: root.id, tool: idle[0]?.name ?? '' }
    tracker.prove({ site, proves: idle.map((call) => callKey(anchor, call.id)) })
  }

  // First in line, so that the wait for a scan counts against no tool's timeout.
  ctx.on('tools/execute', (exec, next) => (exec.agent ? track(exec, exec.agent, next) : next()), { prepend: true })
  ctx.on('fs/write-intent', intend, { prepend: true })
  ctx.on('fs/edit-intent', intend, { prepend: true })
  ctx.on('approval/request', ({ agent }, next) => pause(agent, next), { prepend: true })
  ctx.on('agent/turn-stopping', ({ agent }) => tracker.settle(families.rootOf(agent).id))
  ctx.on('agent/status', ({ agent, status }) => {
    const root = families.rootOf(agent)
    const count = agent === root ? undefined : delegating.get(root)
    if (count && status === 'running') count.starts++
    else if (count) checkSubagents(root)
  })
  ctx.on('session/event', (session, event) => {
    if (event.type !== 'user/message' && event.type !== 'assistant/message' && event.type !== 'step/end') return
    const root = sessions.agent(session.id)
    if (!root || families.rootOf(root) !== root || !isKnownFormat(session.header)) return
    const { ref, timeline } = sessions.logOf(root)
    // A control turn's copies add no node.
    const added = timeline.head?.item.seq === event.seq ? timeline.head : undefined
    if (event.type === 'step/end') proveUndispatched(root)
    else if (added && timeline.step?.node === added) steps.set(root.id, { step: timeline.step, dispatched: new Set() })
    else if (added?.item.role === 'prompt')
      void isLocal(ctx, root).then(
        (local) => local && tracker.prepare(ref, added.key, families.runningJobs(root).length > 0),
      )
  })
  onJobEnd(ctx, (owner) => {
    const root = families.rootOf(owner)
    if (families.runningJobs(root).length === 0) tracker.jobsEnded(root.id)
  })
}
