import { type MessagePort, parentPort, workerData } from 'node:worker_threads'
import { type Progress, toRefusal } from '../protocol/index.ts'
import { createEngine, type Engine, type EngineOptions } from './engine.ts'
import { type FromWorker, type ToWorker, toFault } from './messages.ts'

// In DSH's desktop app, Electron's `fs` would show an `.asar` file as a folder.
Object.assign(process, { noAsar: true })

const port = parentPort as MessagePort
const post = (message: FromWorker): void => port.postMessage(message)
const cancellers = new Map<number, AbortController>()
let engine: Engine | undefined

port.on('message', async (message: ToWorker) => {
  if ('cancel' in message) return cancellers.get(message.cancel)?.abort()
  const { id, method, args, hasControl } = message
  if (hasControl) {
    const controller = new AbortController()
    cancellers.set(id, controller)
    args.push({ signal: controller.signal, onProgress: (progress: Progress) => post({ id, progress }) })
  }
  try {
    // A store that cannot be opened refuses each call, and is tried again at the next.
    engine ??= createEngine(workerData as EngineOptions, (error) => post({ fault: toFault(error) }))
    const value = await (engine[method as keyof Engine] as (...args: unknown[]) => unknown)(...args)
    // A Buffer may be a view of a much larger one, all of which a message would copy.
    post({ id, value: Buffer.isBuffer(value) ? new Uint8Array(value) : value })
  } catch (error) {
    post({ id, refusal: toRefusal(error), fault: toFault(error) })
  } finally {
    cancellers.delete(id)
  }
})
