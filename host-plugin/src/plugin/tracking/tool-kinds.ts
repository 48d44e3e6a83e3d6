import { argumentOf, type ToolCall } from '../conversation/entries.ts'

/**
 * `inert`: reads, asks or waits. `edit`: writes the one path that it names. `delegate`: waits for subagents, whose own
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
  ...['cordis_inspect_list', 'cordis_inspect_self'],
  ...['present', 'working_directory', 'schedule_update', 'list_subagent_models', 'wait_agent'],
  ...['team_task_create', 'team_task_get', 'team_task_list', 'team_task_update'],
  ...['session_search', 'session_trace', 'session_event_read', 'session_event_search', 'session_event_trace'],
  ...['list_mcp_resources', 'list_mcp_resource_templates', 'read_mcp_resource'],
])

/** Rewind's own tools are inert too, where no other plugin has taken their names. */
export class ToolKinds {
  readonly own = new Set<string>()

  of(call: ToolCall): ToolKind {
    if (INERT.has(call.name) || this.own.has(call.name) || isView(call)) return 'inert'
    return Object.hasOwn(EDITORS, call.name) ? 'edit' : DELEGATES.has(call.name) ? 'delegate' : 'window'
  }
}

function isView(call: ToolCall): boolean {
  return call.name === 'str_replace_editor' && argumentOf(call, 'command') === 'view'
}

/** The path that a call of one of DSH's file tools names. */
export function pathOf(call: ToolCall): { path: string; access: 'read' | 'changed' } | undefined {
  const names = Object.hasOwn(READERS, call.name) ? READERS : EDITORS
  const path = Object.hasOwn(names, call.name) ? argumentOf(call, names[call.name] as string) : undefined
  return path === undefined ? undefined : { path, access: names === READERS || isView(call) ? 'read' : 'changed' }
}

/** Whether a PowerShell command starts something that outlives it, which cannot be seen on Windows. */
export function detaches(call: ToolCall): boolean {
  return /\bStart-(Process|Job|ThreadJob)\b|\bstart\s+\/b\b/i.test(argumentOf(call, 'command') ?? '')
}
