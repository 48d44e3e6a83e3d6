import { useEffect, useState, useSyncExternalStore } from 'react'
import { type Refusal, toRefusal } from '../protocol/index.ts'
import type { Observable } from './shell.ts'

/** A value that parts in different slots share. */
export class Store<T> implements Observable<T> {
  private value: T
  private readonly listeners = new Set<() => void>()

  constructor(value: T) {
    this.value = value
  }

  readonly getSnapshot = (): T => this.value

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener)
    return () => this.listeners.delete(listener)
  }

  set(value: T): void {
    this.value = value
    for (const listener of this.listeners) listener()
  }
}

export function useStore<T>(store: Observable<T>): T {
  return useSyncExternalStore(store.subscribe, store.getSnapshot)
}

export interface Answer<T> {
  /** The latest answer, which is an earlier question's while `pending`. */
  readonly value?: T
  readonly refusal?: Refusal
  readonly pending: boolean
}

/** Asks again whenever `key` changes, and drops the answer to any earlier question. */
export function useAnswer<T>(key: unknown, ask: (signal: AbortSignal) => Promise<T>): Answer<T> {
  const [last, setLast] = useState<{ key: unknown; value?: T; refusal?: Refusal }>()
  useEffect(() => {
    const asking = new AbortController()
    void ask(asking.signal)
      .then(
        (value) => ({ value }),
        (error: unknown) => ({ refusal: toRefusal(error) }),
      )
      .then((answer) => asking.signal.aborted || setLast({ key, ...answer }))
    return () => asking.abort()
  }, [key])
  return { value: last?.value, refusal: last?.refusal, pending: !last || last.key !== key }
}
