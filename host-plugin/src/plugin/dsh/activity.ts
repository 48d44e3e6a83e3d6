import type { FsTarget } from '@deepseek-ai/dsh-fs'
import type {} from '@deepseek-ai/dsh-sandbox-policy'
import type { ToolExecution, ToolExecutionResult } from '@deepseek-ai/dsh-tools'
import { isInside } from '../../platform/paths.ts'
import { SEES_STRAYS } from '../../platform/strays.ts'
import { argumentOf, type ToolCall } from '../conversation/entries.ts'
import { callKey } from '../conversation/ids.ts'
import { isPrompt, type Node } from '../conversation/nodes.ts'
import type { OpenStep } from '../conversation/timeline.ts'
import { commandOf, outlivesItsCall, SCRIPT_TOOL, type ToolKinds } from '../tracking/tool-kinds.ts'
import type { Origin, TrackedCall, Tracker } from '../tracking/tracker.ts'
import { isLocal } from './agent-files.ts'
import { liveJobs, onJobEnd } from './api/jobs.ts'
import { Delegations } from './delegations.ts'
import type { Families } from './family.ts'
import { serviceFor } from './services.ts'
import type { Sessions } from './sessions.ts'
import { isKnownFormat } from './support.ts'
import type { Agent, Context } from './types.ts'

type Run = () => Promise<ToolExecutionResult>

const ASKS = new Set(['ask_user_question', 'exit_plan_mode'])
const NO_SANDBOX = 'danger-full-access'
/** Releases that write this log format may keep a script's process from one call to the next. */
const LASTING_SCRIPTS_FORMAT = 4

interface Parts {
  readonly sessions: Sessions
  readonly families: Families
  readonly tracker: Tracker
  readonly kinds: ToolKinds
}

function originAt(node: Node | undefined): Origin {
  let prompt = node
  while (prompt && !isPrompt(prompt)) prompt = prompt.parent
  return { anchor: node?.key ?? '', message: prompt?.key ?? '', order: node?.ordinal ?? 0 }
}

/** Tells the tracker what the agents do, from DSH's hooks. `track` is the way of every tool call. */
export function watchActivity(ctx: Context, { sessions, families, tracker, kinds }: Parts): void {
  const delegations = new Delegations(ctx, families, tracker)
  /** The calls under way, by their tokens, each with the id of its edit of each path that it has announced. */
  const announcing = new Map<
    unknown,
    { call: TrackedCall; agent: Agent; edits: Map<string, Promise<string | undefined>> }
  >()
  /** For each root, the step that was watched from its start, with the calls that it dispatched. */
  const steps = new Map<string, { step: OpenStep; dispatched: Set<string> }>()

  async function track(exec: ToolExecution, agent: Agent, run: Run): Promise<ToolExecutionResult> {
    const root = families.rootOf(agent)
    const asked: ToolCall = { id: exec.callId, name: exec.name, arguments: JSON.stringify(exec.arguments) }
    const kind = kinds.of(asked)
    if (kind === 'inert') return ASKS.has(exec.name) ? pause(agent, run) : run()
    const isInLog = agent === root && exec.parent === undefined
    if (isInLog) steps.get(root.id)?.dispatched.add(exec.callId)
    if (!isKnownFormat(root.session.header) || !(await isLocal(ctx, agent))) return run()

    const { ref, relocated } = sessions.logOf(root)
    const site = { ...originOf(agent), session: ref, agentId: agent.id, tool: exec.name }
    const cwd = agent.session.header.cwd ?? ref.cwd
    const call = { site, proves: isInLog ? [callKey(site.anchor, exec.callId)] : [], command: commandOf(asked, cwd) }
    if (kind === 'edit') return withEdits(call, agent, exec, run, true)
    const earlierJobs = new Set(liveJobs(ctx, agent).map(({ id }) => id))
    if (kind === 'delegate')
      return delegations.run(call, root, exec.arguments, run).finally(() => adoptJobs(agent, earlierJobs, site))

    const keepsScripts = Number(root.session.header.version) >= LASTING_SCRIPTS_FORMAT
    if (outlivesItsCall(asked, { seesStrays: SEES_STRAYS, keepsScripts }))
      tracker.fault(site, new Error(`${exec.name} may go on writing after its call`))
    if (relocated || !isInside(ref.cwd, cwd)) tracker.fault(site, new Error(`${exec.name} ran in another folder`))
    let wasRefused = false
    const runWatched = async (): Promise<ToolExecutionResult> => {
      const result = await withEdits(call, agent, exec, run, false)
      wasRefused = result.isError && !exec.signal.aborted
      return result
    }
    return tracker.window(call, exec.signal, runWatched, (origin) => ({
      startedJob: adoptJobs(agent, earlierJobs, origin),
      isUnsandboxed: call.command !== undefined && !wasRefused && sandboxOf(agent, asked) === NO_SANDBOX,
    }))
  }

  /** A subagent's work belongs to the step that started it, however long it runs. */
  function originOf(agent: Agent): Origin {
    const root = families.rootOf(agent)
    const { timeline } = sessions.logOf(root)
    if (agent === root) return originAt(timeline.step?.node ?? timeline.head)
    const origin = families.origins.get(agent.id) ?? originOf(families.parentOf(agent) ?? root)
    families.origins.set(agent.id, origin)
    return origin
  }

  function sandboxOf(agent: Agent, call: ToolCall): string {
    const standing = serviceFor(ctx, agent, 'sandboxPolicy')?.resolve({ session: agent.session }).mode
    return argumentOf(call, 'sandbox_permissions') ?? standing ?? NO_SANDBOX
  }

  /** Records each path that the call announces to DSH. Of an edit tool, that is all that it writes. */
  async function withEdits(call: TrackedCall, agent: Agent, exec: ToolExecution, run: Run, isEditTool: boolean) {
    const { site, proves } = call
    const edits = new Map<string, Promise<string | undefined>>()
    announcing.set(exec.token, { call, agent, edits })
    let failed = true
    try {
      const result = await run()
      failed = result.isError
      return result
    } finally {
      announcing.delete(exec.token)
      if (edits.size > 0)
        await tracker.endEdits(site, await Promise.all(edits.values()), isEditTool ? proves : [], failed)
      else if (isEditTool && failed) tracker.prove(site, proves)
      else if (isEditTool) tracker.fault(site, new Error(`${exec.name} wrote without naming its path`))
    }
  }

  async function announce<T>(target: FsTarget, actor: object | undefined, next: () => T): Promise<Awaited<T>> {
    const found = announcing.get((actor as ToolExecution | undefined)?.token)
    const path = found && serviceFor(ctx, found.agent, 'fs')?.processPath(target)
    if (found && path) {
      if (!found.edits.has(path)) found.edits.set(path, tracker.beginEdit(found.call.site, path))
      await found.edits.get(path)
    }
    return await next()
  }

  function pause<T>(agent: Agent, wait: () => Promise<T>): Promise<T> {
    return tracker.pause(agent.id, (tool) => tool === SCRIPT_TOOL, wait)
  }

  /** Gives the agent's new jobs to a step, and says whether there are any. */
  function adoptJobs(agent: Agent, earlier: ReadonlySet<string>, origin: Origin): boolean {
    const started = liveJobs(ctx, agent).filter(({ id }) => !earlier.has(id))
    for (const { id } of started) families.origins.set(id, origin)
    if (started.length > 0) tellJobs(families.rootOf(agent))
    return started.length > 0
  }

  function tellJobs(root: Agent): Origin[] {
    const origins = families.runningJobs(root).flatMap(({ id }) => families.origins.get(id) ?? [])
    tracker.jobsChanged(
      root.id,
      origins.map(({ anchor }) => anchor),
    )
    return origins
  }

  /** What began before this plugin was loaded is taken for the work of the step that was the newest at the time. */
  async function prepare(root: Agent, message: Node): Promise<void> {
    if (!(await isLocal(ctx, root))) return
    const { ref, timeline } = sessions.logOf(root)
    const subagents = families
      .runningSubagents(root)
      .map(({ id, session }) => ({ id, startedAt: session.header.createdAt }))
    for (const { id, startedAt } of [...subagents, ...families.runningJobs(root)]) {
      if (families.origins.has(id)) continue
      const step = timeline.nodes.findLast(({ item }) => item.role === 'assistant' && item.time <= startedAt)
      families.origins.set(id, originAt(step ?? message))
    }
    tracker.prepare(ref, message.key, tellJobs(root))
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
    tracker.prove(
      site,
      idle.map((call) => callKey(anchor, call.id)),
    )
  }

  // First in line, so that the wait for a scan counts against no tool's timeout.
  ctx.on('tools/execute', (exec, next) => (exec.agent ? track(exec, exec.agent, next) : next()), { prepend: true })
  // Only later releases have the third.
  for (const intent of ['fs/write-intent', 'fs/edit-intent', 'fs/delete-intent'])
    ctx.on(intent as 'fs/write-intent', announce, { prepend: true })
  ctx.on('approval/request', ({ agent }, next) => pause(agent, next), { prepend: true })
  ctx.on('agent/turn-stopping', ({ agent }) => tracker.settle(families.rootOf(agent).id))
  ctx.on('agent/status', ({ agent, status }) => {
    const root = families.rootOf(agent)
    if (agent === root || !isKnownFormat(root.session.header)) return
    originOf(agent)
    if (status === 'running') delegations.started(agent)
    delegations.proveRested(root)
  })
  ctx.on('session/event', (session, event) => {
    if (event.type !== 'user/message' && event.type !== 'assistant/message' && event.type !== 'step/end') return
    const root = sessions.agent(session.id)
    if (!root || families.rootOf(root) !== root || !isKnownFormat(session.header)) return
    const { timeline } = sessions.logOf(root)
    // A control turn's copies add no node.
    const added = timeline.head?.item.seq === event.seq ? timeline.head : undefined
    if (event.type === 'step/end') proveUndispatched(root)
    else if (added && timeline.step?.node === added) steps.set(root.id, { step: timeline.step, dispatched: new Set() })
    else if (added?.item.role === 'prompt') void prepare(root, added)
  })
  onJobEnd(ctx, (owner) => tellJobs(families.rootOf(owner)))
}
