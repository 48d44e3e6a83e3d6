import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

// DSH's list of sessions does not end while its home holds a file named `slow`.
export const name = 'slow-list'
export const inject = ['sessionPersistence']

export function apply(ctx) {
  const methods = Object.getPrototypeOf(ctx.sessionPersistence)
  const { list } = methods
  methods.list = async function (...args) {
    while (existsSync(join(process.env.DSH_HOME, 'slow'))) await sleep(10)
    return list.apply(this, args)
  }
}
