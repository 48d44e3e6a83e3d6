/** What the timeline needs of DSH's log, in no format of DSH's. `dsh/events.ts` makes these. */

export interface ToolCall {
  readonly id: string
  readonly name: string
  /** JSON text, as the model wrote it. */
  readonly arguments: string
}

/** A slash command that the user ran. */
export interface TypedCommand {
  readonly id: string
  readonly seq: number
  readonly line: string
}

/** One message that is, or once was, on the surface. */
export interface Item {
  readonly id: string
  /** Its position in the log as loaded. A migration renumbers these, so none is ever stored. */
  readonly seq: number
  readonly time: number
  /**
   * A `prompt` is the user's own message; `context` is any other that DSH or a plugin put in the user's role.
   * `system` is the system prompt or a change of tools. DSH keeps those up to date itself, so they are in no conversation.
   */
  readonly role: 'prompt' | 'context' | 'assistant' | 'result' | 'system'
  readonly text: string
  readonly reasoning: string
  readonly images: number
  readonly calls: readonly ToolCall[]
  /** For a result: the call that it answers. */
  readonly answers?: { readonly callId: string; readonly failed: boolean }
  /** DSH wrote it to start a round of work on a goal. */
  readonly fromGoal?: boolean
  /** For the first round of a goal that the user set: their command, which makes it a `prompt`. */
  readonly command?: TypedCommand
  /** DSH's own event, from which `dsh/` makes copies. */
  readonly event: unknown
}

/** State that DSH keeps beside the surface. */
export interface SideState {
  readonly todos?: unknown
  readonly planMode: boolean
  /** A goal that is not complete. */
  readonly goal?: { readonly objective: string; readonly maxGoalRounds: number }
}

export type TurnEnding = 'answered' | 'stopped' | 'failed'

export type LogEntry =
  | { readonly kind: 'item'; readonly item: Item; readonly replaces?: { readonly start: number; readonly end: number } }
  | { readonly kind: 'turn-start' }
  /** `rejected`: a listener ended the turn before its step, which is how a whole control turn ends. */
  | { readonly kind: 'turn-end'; readonly rejected: boolean; readonly ending?: TurnEnding }
  | { readonly kind: 'goal-command'; readonly command: TypedCommand }
  | { readonly kind: 'step-end' }
  /** A call that a code-mode script made with success. */
  | { readonly kind: 'inner-call'; readonly call: ToolCall }
  | { readonly kind: 'side'; readonly patch: Partial<SideState> }

/** The characters that an item puts before the model. Images do not count. */
export function charsOf(item: Item): number {
  return item.calls.reduce((sum, call) => sum + call.arguments.length, item.text.length + item.reasoning.length)
}

/** What the user typed to send a prompt. */
export function typedText(item: Item): string {
  return item.command?.line ?? item.text
}

/** A string argument of a call. The model's JSON may be broken, and then there is none. */
export function argumentOf(call: ToolCall, name: string): string | undefined {
  try {
    const value: unknown = JSON.parse(call.arguments)[name]
    return typeof value === 'string' ? value : undefined
  } catch {
    return undefined
  }
}
