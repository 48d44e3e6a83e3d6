import { useEffect, useReducer } from 'react'
import { PACKAGE_NAME } from '../protocol/index.ts'

// What this browser knows about a session. All its windows share it, and it lasts as long as DSH's own drafts.
// With `sessionStorage`, it is one window's alone.

interface Memory {
  /** The latest operation whose message has been put in a composer. */
  returned: string
  /** What that put there, as JSON, until it is sent or taken out. */
  filled: string
  /** The queued prompts that were taken or closed, each as its operation's id and its place. */
  taken: string
  /** The latest operation whose result bar was closed. */
  dismissed: string
  /** The window whose composer gets the next recalled message. */
  window: string
}

const keyOf = (name: keyof Memory, sessionId: string): string => `${PACKAGE_NAME}.${name}.${sessionId}`
const CHANGED = `${PACKAGE_NAME}.memory`

export function remembered(name: keyof Memory, sessionId: string, storage = localStorage): string | undefined {
  return storage.getItem(keyOf(name, sessionId)) ?? undefined
}

export function remember(
  name: keyof Memory,
  sessionId: string,
  value: string | undefined,
  storage = localStorage,
): void {
  if (remembered(name, sessionId, storage) === value) return
  if (value === undefined) storage.removeItem(keyOf(name, sessionId))
  else storage.setItem(keyOf(name, sessionId), value)
  dispatchEvent(new Event(CHANGED))
}

/** Draws the component again whenever this window or another remembers something new. */
export function useMemory(): void {
  const [, redraw] = useReducer((count: number) => count + 1, 0)
  useEffect(() => {
    const mounted = new AbortController()
    for (const type of [CHANGED, 'storage']) addEventListener(type, redraw, { signal: mounted.signal })
    return () => mounted.abort()
  }, [])
}

const THIS_WINDOW = Math.random().toString(36)

/** Whether this is the window in which the user last worked on the session, of those that show it now. */
export function useIsWindowInUse(sessionId: string): boolean {
  useMemory()
  useEffect(() => {
    const mounted = new AbortController()
    const options = { capture: true, signal: mounted.signal }
    const claim = (): void => remember('window', sessionId, THIS_WINDOW)
    const release = (): void => {
      if (remembered('window', sessionId) === THIS_WINDOW) remember('window', sessionId, undefined)
    }
    const followVisibility = (): void => (document.hidden ? release() : claim())
    for (const type of ['pointerdown', 'keydown']) addEventListener(type, claim, options)
    addEventListener('visibilitychange', followVisibility, options)
    addEventListener('pagehide', release, options)
    addEventListener('storage', () => document.hidden || remembered('window', sessionId) || claim(), options)
    followVisibility()
    return () => {
      mounted.abort()
      release()
    }
  }, [sessionId])
  return remembered('window', sessionId) === THIS_WINDOW
}
