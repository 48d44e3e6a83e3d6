import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import * as z from 'zod/mini'
import { replaceFile } from '../../platform/durable.ts'
import { codeOf } from '../../platform/errno.ts'
import { Fault, messageOf, PACKAGE_NAME } from '../../protocol/index.ts'

const FILE = 'faults.json'
const KEPT = 30
const MESSAGE_CHARS = 500
const FRAMES = 12
const CAUSES = 5

/** Node quotes the text that it could not parse, and that may be a file's. */
function safeMessage(problem: unknown): string {
  return messageOf(problem)
    .replace(/Unexpected token .*is not valid JSON/s, 'A text is not valid JSON')
    .slice(0, MESSAGE_CHARS)
}

/** Names, messages and stacks alone. An error's other fields, such as a program's output, may hold a file's content. */
function detailOf(problem: unknown): string {
  const parts: string[] = []
  for (let at = problem; at !== undefined && parts.length < CAUSES; at = at instanceof Error ? at.cause : undefined) {
    if (!(at instanceof Error)) {
      parts.push(safeMessage(at))
      continue
    }
    const frames = (at.stack ?? '').replace(at.message, '').match(/^ +at .*$/gm) ?? []
    const code = at.name === 'Error' && codeOf(at)
    parts.push([`${at.name}${code ? ` [${code}]` : ''}: ${safeMessage(at)}`, ...frames.slice(0, FRAMES)].join('\n'))
  }
  return parts.join('\ncaused by ')
}

/** The latest faults, for `doctor`. They are kept in a file too, so that they outlast a restart. */
export class FaultLog {
  /** The store's folder, once it is known to be usable. */
  folder: string | undefined
  /** This process's, by message, oldest first. */
  private readonly faults = new Map<string, Fault>()

  /** Keeps it and prints it, once. DSH's shipped profiles show no plugin's log, so that goes to the terminal. */
  readonly warn = (problem: unknown): void => {
    const { count, message } = this.record(problem)
    if (count === 1) console.error(`${PACKAGE_NAME}: ${message}`)
  }

  /** Keeps one that its caller has been told of. */
  record(problem: unknown): Fault {
    const message = safeMessage(problem)
    const count = (this.faults.get(message)?.count ?? 0) + 1
    const fault = { time: Date.now(), count, message, detail: detailOf(problem) }
    this.faults.delete(message)
    this.faults.set(message, fault)
    for (const old of [...this.faults.keys()].slice(0, -KEPT)) this.faults.delete(old)
    // A fault that comes at every step must not cost a write at every step.
    if (Number.isInteger(Math.log2(count))) this.save()
    return fault
  }

  /** Newest first, with those of earlier and other processes. */
  recent(): Fault[] {
    const others = this.stored().filter(({ message }) => !this.faults.has(message))
    // Faults of the same millisecond stay in the order that they are in here.
    return [...[...this.faults.values()].reverse(), ...others].sort((a, b) => b.time - a.time).slice(0, KEPT)
  }

  private stored(): Fault[] {
    try {
      return this.folder ? z.array(Fault).parse(JSON.parse(readFileSync(join(this.folder, FILE), 'utf8'))) : []
    } catch {
      // There is none yet, or it is damaged, and the next fault replaces it.
      return []
    }
  }

  private save(): void {
    try {
      if (this.folder) replaceFile(join(this.folder, FILE), JSON.stringify(this.recent()))
    } catch {
      // The fault may be that the disk is full. It stays in memory.
    }
  }
}
