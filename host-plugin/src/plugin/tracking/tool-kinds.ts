import { resolve } from 'node:path'
import { argumentOf, type ToolCall } from '../conversation/entries.ts'
import type { TrackedCall } from './tracker.ts'

/**
 * `inert`: reads, asks or waits. `edit`: writes only the paths that it announces to DSH. `delegate`: waits for subagents, whose own
 * calls are tracked. `window`: may write anything, which holds for every tool that is not known to do less.
 */
export type ToolKind = 'inert' | 'edit' | 'delegate' | 'window'

const READERS: Readonly<Record<string, string>> = { read: 'file_path', read_image: 'file_path' }
const EDITORS: Readonly<Record<string, string>> = { write: 'file_path', edit: 'file_path', str_replace_editor: 'path' }
const DELEGATES = new Set(['subagent', 'subagent_fork', 'send_message', 'workflow', 'ralph', 'spawn_teammate'])
const INERT = new Set([
  ...Object.keys(READERS),
  ...['glob', 'grep', 'skill', 'web_search', 'web_fetch', 'todo_write', 'ask_user_question', 'exit_plan_mode'],
  ...['get_goal', 'create_goal', 'update_goal', 'schedule_create', 'schedule_list', 'schedule_delete'],
  ...['job_list', 'job_output', 'job_kill', 'list_agents', 'interrupt_agent', 'report'],
  ...['cordis_inspect', 'cordis_inspect_list', 'cordis_inspect_self'],
  ...['schedule_view', 'lsp', 'list_session', 'list_workspace', 'terminal_list', 'terminal_read'],
  ...['present', 'working_directory', 'schedule_update', 'list_subagent_models', 'wait_agent'],
  ...['team_task_create', 'team_task_get', 'team_task_list', 'team_task_update'],
  ...['session_search', 'session_trace', 'session_event_read', 'session_event_search', 'session_event_trace'],
  ...['list_mcp_resources', 'list_mcp_resource_templates', 'read_mcp_resource'],
])

const SHELLS = new Set(['bash', 'pwsh'])
const PATCH_HEADER = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\s*$/gm
const DETACHES = /\bStart-(Process|Job|ThreadJob)\b|\bstart\s+\/b\b/i
const GOES_ON = /\b(setInterval|setTimeout|spawn|fork|Worker|watch|listen|Popen|Thread)\s*\(/

export const SCRIPT_TOOL = 'run_code'

/** Rewind's own tools are inert too, where no other plugin has taken their names. */
export class ToolKinds {
  readonly own = new Set<string>()

  of(call: ToolCall): ToolKind {
    if (INERT.has(call.name) || this.own.has(call.name) || isView(call)) return 'inert'
    if (Object.hasOwn(EDITORS, call.name) || patchedPaths(call).length > 0) return 'edit'
    return DELEGATES.has(call.name) ? 'delegate' : 'window'
  }
}

function isView(call: ToolCall): boolean {
  return call.name === 'str_replace_editor' && argumentOf(call, 'command') === 'view'
}

/** The path that a call of one of DSH's file tools names. */
function pathOf(call: ToolCall): { path: string; access: 'read' | 'changed' } | undefined {
  const names = Object.hasOwn(READERS, call.name) ? READERS : EDITORS
  const path = Object.hasOwn(names, call.name) ? argumentOf(call, names[call.name] as string) : undefined
  return path === undefined ? undefined : { path, access: names === READERS || isView(call) ? 'read' : 'changed' }
}

/** The paths that a call of one of DSH's file tools names, a patch's included. */
export function pathsOf(call: ToolCall): { path: string; access: 'read' | 'changed' }[] {
  const single = pathOf(call)
  return single ? [single] : patchedPaths(call).map((path) => ({ path, access: 'changed' }))
}

function patchedPaths(call: ToolCall): string[] {
  const patch = call.name === 'apply_patch' ? argumentOf(call, 'input') : undefined
  return [...(patch?.matchAll(PATCH_HEADER) ?? [])].map(([, path]) => path as string)
}

/** What a call of a shell tool is to run in a session whose folder is `cwd`. */
export function commandOf(call: ToolCall, cwd: string): TrackedCall['command'] {
  const text = SHELLS.has(call.name) ? argumentOf(call, 'command') : undefined
  if (text === undefined) return undefined
  return { text, cwd: resolve(cwd, argumentOf(call, 'workdir') ?? ''), isPowerShell: call.name === 'pwsh' }
}

/**
 * Whether a call starts something that goes on writing where nothing can see it: an agent of another product, a
 * process on a system that does not show them, or a script's timer or child where DSH keeps the script's process.
 */
export function outlivesItsCall(call: ToolCall, host: { seesStrays: boolean; keepsScripts: boolean }): boolean {
  if (call.name === SCRIPT_TOOL) return host.keepsScripts && GOES_ON.test(argumentOf(call, 'code') ?? '')
  return call.name === 'subagent_oar' || (!host.seesStrays && DETACHES.test(argumentOf(call, 'command') ?? ''))
}
