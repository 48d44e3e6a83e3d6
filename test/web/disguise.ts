import type { Page } from 'playwright-core'

// The page is DSH's own. Only what it hands to Rewind's bundle is altered, on the way in.

export interface Disguise {
  /** Services and slots that never appear, and primitives that are not exported. */
  missing?: string[]
  /** Slots that refuse what is registered, and services whose every method throws. */
  broken?: string[]
  /** Offers each thing under the name that DSH 0.1.7 and 0.2 have for it, and not under the old one. */
  later?: boolean
}

// biome-ignore lint/suspicious/noExplicitAny: it wraps whatever DSH's page passes.
type Any = any

/** Runs in the page, so it refers to nothing outside itself. */
function loadDisguised({ missing = [], broken = [], later }: Disguise, { id, factory }: Any): void {
  const fail = (what: string) => (): never => {
    throw new Error(`${what} is broken`)
  }
  const over = (target: Any, changes: Any): Any =>
    new Proxy(
      {},
      {
        get: (_, key: string) => {
          if (Object.hasOwn(changes, key)) return changes[key]
          return typeof target[key] === 'function' ? (...args: Any[]) => target[key](...args) : target[key]
        },
      },
    )
  const renamed: Record<string, string> = later ? { uiConversation: 'conversationEvents', uiWorkspace: 'sessions' } : {}
  const gone = later ? [...missing, 'conversationEvents'] : missing

  const laterProps = ({ useSession, inputActions, ...props }: Any): Any => ({
    ...props,
    useSession: (select: Any) => useSession((state: Any) => select({ ...state, chat: undefined })),
    useChat: (select: Any) => useSession((state: Any) => select(state.chat)),
    inputActions: inputActions && {
      setDraft: inputActions.setDraft,
      addAttachments: inputActions.addImages,
      removeAttachment: inputActions.removeImage,
    },
  })

  const serviceIn = (ctx: Any, name: string): Any => {
    const real = gone.includes(name) ? undefined : ctx.get(renamed[name] ?? name)
    if (!real) return undefined
    if (broken.includes(name)) return new Proxy({}, { get: () => fail(name) })
    if (name === 'slots')
      return over(real, {
        // A later renderer of messages has child slots or injected props, and breaks when it is wrapped.
        ...(later && { entries: fail('entries') }),
        inject: (slot: string, fill: Any) => real.inject(gone.includes(slot) ? 'no.such.slot' : slot, fill),
        register: (options: Any, Part: Any) =>
          broken.includes(options.name)
            ? fail(options.name)()
            : real.register(options, later ? (props: Any) => Part(laterProps(props)) : Part),
      })
    if (!later) return real
    if (name === 'uiConversation') return { events: real }
    if (name === 'uiWorkspace') return { openSession: (sessionId: string) => real.open(sessionId) }
    if (name === 'conversation') return { createDrafts: (_: string, files: File[]) => real.createDraftImages(files) }
    return name === 'sessions' ? over(real, { open: undefined }) : real
  }

  const disguised = (ctx: Any, names: string[] = []): Any =>
    over(ctx, {
      ...Object.fromEntries(names.map((name) => [name, serviceIn(ctx, name)])),
      get: (name: string) => serviceIn(ctx, name),
      inject: (wanted: string[], use: Any) =>
        ctx.inject(
          wanted.map((name) => (gone.includes(name) ? 'noSuchService' : (renamed[name] ?? name))),
          (scope: Any) => use(disguised(scope, wanted)),
        ),
    })

  ;(window as Any).__ModuleLoader__.load({
    id,
    factory(require: Any) {
      const without = Object.fromEntries(missing.map((name) => [name, undefined]))
      const plugin = factory((name: string) => ({ ...require(name), ...without }))
      return { ...plugin, apply: (ctx: Any) => plugin.apply(disguised(ctx)) }
    },
  })
}

export async function disguise(page: Page, how: Disguise): Promise<void> {
  await page.route(/dsh-rewind-host\/client\.js/, async (route) => {
    const response = await route.fetch()
    const load = `((plugin) => (${loadDisguised})(${JSON.stringify(how)}, plugin))`
    await route.fulfill({ response, body: (await response.text()).replace('window.__ModuleLoader__.load', () => load) })
  })
}
