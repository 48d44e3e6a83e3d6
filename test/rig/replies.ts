export interface ToolCall {
  name: string
  args?: object
  id?: string
}

export interface Reply {
  text?: string
  reasoning?: string
  calls?: ToolCall[]
  /** The finish reason, such as `length` for a reply cut off at the token cap. */
  finish?: string
  /** The stream stays open, after its text and calls, until this settles. */
  hold?: Promise<unknown>
  /** An HTTP error, with `text` as its message. */
  status?: number
  usage?: { prompt_tokens: number; completion_tokens: number }
}

export const say = (text: string): Reply => ({ text })
export const call = (name: string, args: object = {}): Reply => ({ calls: [{ name, args }] })
/** Keeps the turn running until it is cancelled. */
export const hang = (text = 'Thinking'): Reply => ({ text, hold: new Promise(() => {}) })

/** One reply with the text and the calls of all. */
export function together(...replies: Reply[]): Reply {
  return Object.assign({}, ...replies, { calls: replies.flatMap((reply) => reply.calls ?? []) })
}

export const read = (path: string): Reply => call('read', { file_path: path })
/** DSH refuses to overwrite or edit a file that the session has not read. */
export const write = (path: string, content: string): Reply => call('write', { file_path: path, content })
export const edit = (path: string, from: string, to: string): Reply =>
  call('edit', { file_path: path, old_string: from, new_string: to })

const WINDOWS = process.platform === 'win32'

/** A command for the platform's own shell tool. `args` adds such as `run_in_background`. */
export function shell(command: string, args: object = {}): Reply {
  return call(WINDOWS ? 'pwsh' : 'bash', { command, description: 'Run a command', ...args })
}

/** A bash script. On Windows, where DSH has only PowerShell, it runs in the bash on PATH. */
export function bash(script: string, args: object = {}): Reply {
  return shell(WINDOWS ? `bash -c '${script.replaceAll("'", "''")}'` : script, args)
}
