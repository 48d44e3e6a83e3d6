import type { ComponentType } from 'react'
import { messageOf, PACKAGE_NAME } from '../protocol/index.ts'

// All that Rewind uses of DSH's page. Where releases differ, each form is optional, and the page's offer decides.

export interface Observable<T> {
  getSnapshot(): T
  subscribe(listener: () => void): () => void
}

type Selector<State> = <T>(select: (state: State) => T) => T

/** The kind of row that shows a typed `/goal`. */
export const GOAL_KIND = 'command-input'

export interface ChatNode {
  /** For a message, its id. */
  readonly id: string
  readonly kind: string
  readonly anchorSeq: number
}

export interface Chat {
  readonly order: readonly string[]
  readonly nodes: { get(key: string): ChatNode | undefined }
}

export interface InputState {
  readonly draft: string
  /** Anything but `plain` is a command being typed, or a submission that will clear the draft. */
  readonly phase: string
  readonly imageIds?: readonly string[]
  readonly attachmentIds?: readonly string[]
}

export interface InputActions {
  setDraft(text: string): void
  addImages?(ids: readonly string[]): boolean
  removeImage?(id: string): void
  addAttachments?(ids: readonly string[]): boolean
  removeAttachment?(id: string): void
}

/** What each component in a session's slot is given. */
export interface SessionProps {
  readonly sessionId: string
  readonly useSession: Selector<{ chat: Chat; hasMore: boolean; loadingOlder: boolean; running: boolean }>
  readonly useChat?: Selector<Chat>
  readonly useInput: Selector<InputState>
  readonly inputActions: InputActions
  useProjection(key: string): unknown
}

export interface NodeProps extends SessionProps {
  readonly node: ChatNode
}

export interface CommandProps {
  readonly node: {
    readonly name: string
    readonly args: string | null
    /** `null` while it runs. */
    readonly outcome: { readonly kind: 'success' | 'error'; readonly text?: string } | null
  }
}

export interface SlotOptions {
  readonly name: string
  readonly id?: string
  readonly key?: string
  readonly order?: number
  label?(): string
}

interface NodeRegistry {
  register(definition: object): () => void
}

export interface PickerOption {
  readonly id: string
  readonly label: string
  readonly detail: string
}

export interface Services {
  slots: {
    inject(name: string, fill: () => () => void): void
    register<Props>(options: SlotOptions, component: ComponentType<Props>): () => void
  }
  connection: {
    rpc: {
      call(
        channel: string,
        endpoint: string,
        payload: unknown,
        signal?: AbortSignal,
      ): Promise<{ ok: true; value: unknown } | { ok: false; error: { message: string } }>
    }
  }
  sessions: {
    list: Observable<{ byId: Record<string, unknown>; phase: string }>
    binding(id: string): { session: { loadOlder(): Promise<void> } } | undefined
    open?(id: string): void
  }
  uiWorkspace: { openSession?(id: string): void }
  locale: Observable<{ active: string }>
  commandUi: {
    decorate(decoration: {
      name: string
      available(): boolean
      ui: {
        kind: 'popupSelect'
        options(session: { sessionId: string }, signal: AbortSignal): Promise<PickerOption[]>
        onSelect(option: PickerOption, session: { sessionId: string }): void
      }
    }): () => void
  }
  conversation: {
    createDraftImages?(files: File[]): readonly { id: string }[]
    createDrafts?(sessionId: string, files: File[]): readonly { id: string }[]
  }
  conversationEvents: NodeRegistry
  uiConversation: { events: NodeRegistry }
}

/** Cordis's context in the page. A service is a property only inside `inject`. */
export interface Shell {
  get<K extends keyof Services>(name: K): Services[K] | undefined
  inject<K extends keyof Services>(names: K[], use: (scope: Shell & Pick<Services, K>) => unknown): void
  effect(setUp: () => () => void): void
  on(event: 'connection/reset', listener: () => void): void
}

export function report(error: unknown): void {
  console.warn(`${PACKAGE_NAME}: ${messageOf(error)}`)
}

/** Calls `setUp` once the page has these services. A throw that reached DSH would replace the whole page. */
export function whenOffered<K extends keyof Services>(
  shell: Shell,
  names: K[],
  setUp: (scope: Shell & Pick<Services, K>) => unknown,
): void {
  shell.inject(names, (scope) => {
    void (async () => setUp(scope))().catch(report)
  })
}

/** Fills a slot for as long as the page has it. */
export function fill<Props>(
  { slots }: Pick<Services, 'slots'>,
  options: SlotOptions,
  part: ComponentType<Props>,
  onFilled: () => void,
): void {
  slots.inject(options.name, () => {
    try {
      const remove = slots.register(options, part)
      onFilled()
      return remove
    } catch (error) {
      report(error)
      return () => {}
    }
  })
}

/** The chat has a hook of its own from 0.1.2 on. */
export function useChat<T>({ useChat, useSession }: SessionProps, select: (chat: Chat) => T): T {
  return useChat ? useChat(select) : useSession((session) => select(session.chat))
}

/** The part of the page that shows the session in whose header `element` is. A later DSH can show two side by side. */
export function paneOf(element: Element | null): Element {
  return element?.closest(':has([data-conversation-scroll])') ?? document.body
}
