import { Session as Inspector } from 'node:inspector/promises'
import { monitorEventLoopDelay } from 'node:perf_hooks'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Agent, Context } from '../host-plugin/src/plugin/dsh/types.ts'
import { type LogShape, writeLog } from './log-writer.ts'
import { serve } from './remote.ts'

// A plugin that measures DSH from the inside. It is loaded with Rewind and without.

export const name = 'bench-probe'
export const inject = ['agents', 'sessions', 'tools', 'sessionPersistence']

const TICK_MS = 5
const UNMAP_MS = 500
const SAMPLE_MICROSECONDS = 100

function createProbe(ctx: Context) {
  const delays = monitorEventLoopDelay({ resolution: TICK_MS })
  delays.enable()
  const inspector = new Inspector()
  inspector.connect()
  const agentOf = (id: string): Agent => ctx.agents.get(id as Agent['id']) as Agent

  let logsLoaded = 0
  const store = ctx.get('sessionPersistence') as object
  const methods = Object.getPrototypeOf(store)
  const { loadStored } = methods
  methods.loadStored = function (...args: unknown[]) {
    logsLoaded++
    return loadStored.apply(this, args)
  }

  return {
    /** Unlike asking DSH's API again and again, this costs the turn nothing. */
    async idle(sessionId: string): Promise<void> {
      await agentOf(sessionId).whenIdle()
    },
    /** Of all its threads, in ms. */
    cpuTime: () => (process.cpuUsage().user + process.cpuUsage().system) / 1000,
    peakMemory: () => process.resourceUsage().maxRSS * 1024,
    /** Without the garbage of DSH's own thread, which comes and goes by tens of megabytes. */
    async memory(): Promise<number> {
      await inspector.post('HeapProfiler.collectGarbage')
      await sleep(UNMAP_MS)
      return process.memoryUsage.rss()
    },
    /** The longest since the last call. */
    stall(): number {
      const longest = delays.max / 1e6 - TICK_MS
      delays.reset()
      return longest
    },
    events: (sessionId: string) => agentOf(sessionId).session.events.length,
    logsLoaded: () => logsLoaded,
    writeLog: (sessionId: string, shape: LogShape) => writeLog(ctx, agentOf(sessionId), shape),
    async startProfile(): Promise<void> {
      await inspector.post('Profiler.enable')
      await inspector.post('Profiler.setSamplingInterval', { interval: SAMPLE_MICROSECONDS })
      await inspector.post('Profiler.start')
    },
    /** Of DSH's own thread. */
    stopProfile: async () => (await inspector.post('Profiler.stop')).profile,
  }
}

export type Probe = ReturnType<typeof createProbe>

export function apply(ctx: Context): void {
  serve(createProbe(ctx))
}
