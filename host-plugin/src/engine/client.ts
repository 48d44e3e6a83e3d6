import { Worker } from 'node:worker_threads'
import { layoutOf } from '../platform/layout.ts'
import { releaseLocks } from '../platform/lock.ts'
import { because, messageOf, RewindError } from '../protocol/index.ts'
import type { CallControl } from './apply/transactions.ts'
import type { Engine, EngineOptions } from './engine.ts'
import { type FromWorker, fromFault, type ToWorker } from './messages.ts'

/** After this long without a call the thread ends, and its baselines leave memory. */
export const IDLE_MS = 60_000

type Answer<M extends keyof Engine> =
  Awaited<ReturnType<Engine[M]>> extends Buffer ? Uint8Array : Awaited<ReturnType<Engine[M]>>
type ControlledArgs<M extends keyof Engine> = Parameters<Engine[M]> extends [...infer Args, CallControl] ? Args : never

interface Pending {
  resolve(value: unknown): void
  reject(error: Error): void
  readonly control: CallControl | undefined
}

interface Thread {
  readonly worker: Worker
  readonly pending: Map<number, Pending>
}

/** Calls the engine on its worker thread, which starts when needed and again if it dies. */
export class EngineClient {
  private readonly options: EngineOptions
  private readonly log: (error: Error) => void
  private thread: Thread | undefined
  /** The last thread's shutdown. Two engines of one process must not run at once, as they share file names. */
  private ending: Promise<void> | undefined
  private lastId = 0
  private timer: NodeJS.Timeout | undefined
  private disposed = false

  /** `log` gets the faults that no call's rejection carries. */
  constructor(options: EngineOptions, log: (error: Error) => void) {
    this.options = options
    this.log = log
  }

  get running(): boolean {
    return this.thread !== undefined
  }

  call<M extends keyof Engine>(method: M, ...args: Parameters<Engine[M]>): Promise<Answer<M>> {
    return this.request(method, args, undefined) as Promise<Answer<M>>
  }

  /** A call that reports progress and can be cancelled. */
  watch<M extends 'apply' | 'putBack'>(
    method: M,
    control: CallControl,
    ...args: ControlledArgs<M>
  ): Promise<Answer<M>> {
    return this.request(method, args, control) as Promise<Answer<M>>
  }

  async dispose(): Promise<void> {
    this.disposed = true
    clearTimeout(this.timer)
    await this.end()
  }

  private async request(method: keyof Engine, args: unknown[], control: CallControl | undefined): Promise<unknown> {
    if (this.ending) await this.ending
    if (this.disposed) throw new RewindError('INTERNAL', because('unloaded'))
    control?.signal.throwIfAborted()
    clearTimeout(this.timer)
    this.thread ??= this.start()
    try {
      return await this.send(this.thread, method, args, control)
    } finally {
      clearTimeout(this.timer)
      this.timer = setTimeout(() => this.rest(), IDLE_MS).unref()
    }
  }

  private send(
    { worker, pending }: Thread,
    method: keyof Engine,
    args: unknown[],
    control?: CallControl,
  ): Promise<unknown> {
    const id = ++this.lastId
    const post = (message: ToWorker): void => worker.postMessage(message)
    const cancel = (): void => post({ cancel: id })
    control?.signal.addEventListener('abort', cancel)
    worker.ref()
    return new Promise((resolve, reject) => {
      pending.set(id, { resolve, reject, control })
      post({ id, method, args, hasControl: control !== undefined })
    }).finally(() => {
      control?.signal.removeEventListener('abort', cancel)
      pending.delete(id)
      if (pending.size === 0) worker.unref()
    })
  }

  private start(): Thread {
    const worker = new Worker(new URL('./worker.js', import.meta.url), {
      workerData: this.options,
      // Under a limit of 2 GiB, V8 collects garbage once the heap has doubled. With a higher one it lets it grow fourfold.
      resourceLimits: { maxYoungGenerationSizeMb: 4, maxOldGenerationSizeMb: 2000 },
    })
    const thread: Thread = { worker, pending: new Map() }
    worker.on('message', (message: FromWorker) => {
      if (!('id' in message)) return this.log(fromFault(message.fault))
      const pending = thread.pending.get(message.id)
      if ('progress' in message) pending?.control?.onProgress(message.progress)
      else if ('value' in message) pending?.resolve(message.value)
      else {
        const { code, subject } = message.refusal
        pending?.reject(new RewindError(code, subject, { cause: fromFault(message.fault) }))
      }
    })
    worker.on('error', (error) =>
      this.log(new Error(`the worker thread failed: ${messageOf(error)}`, { cause: error })),
    )
    worker.on('exit', () => {
      if (this.thread === thread) this.died()
      for (const { reject } of thread.pending.values()) reject(new RewindError('INTERNAL', because('worker-ended')))
    })
    return thread
  }

  private died(): void {
    this.thread = undefined
    try {
      releaseLocks(layoutOf(this.options.dshHome).locks)
    } catch (error) {
      this.log(error as Error)
    }
  }

  private async rest(): Promise<void> {
    const { thread } = this
    if (!thread || thread.pending.size > 0) return
    const resting = this.send(thread, 'rest', []).catch(() => true)
    const id = this.lastId
    const idle = await resting
    if (this.lastId !== id || this.thread !== thread) return
    if (idle) await this.end()
    else this.timer = setTimeout(() => this.rest(), IDLE_MS).unref()
  }

  private async end(): Promise<void> {
    const { thread } = this
    this.thread = undefined
    if (thread) {
      this.ending = this.send(thread, 'close', [])
        .catch(this.log)
        .then(async () => {
          await thread.worker.terminate()
          this.ending = undefined
        })
    }
    await this.ending
  }
}
