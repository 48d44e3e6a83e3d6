import assert from 'node:assert/strict'
import { join } from 'node:path'
import type { Image } from '../../host-plugin/src/protocol/index.ts'
import type { Dsh } from './dsh.ts'
import type { ModelRequest, Step } from './model.ts'
import { readTexts, readTree, type Tree, type TreeEntry, writeTree } from './tree.ts'
import { until } from './wait.ts'

export type Prompt = string | { text: string; images: Image[] }

export interface LogEvent {
  seq: number
  type: string
  data: Record<string, unknown>
  surfaceOp?: unknown
}

export interface CommandResult {
  kind: 'success' | 'error'
  text: string
}

/** One pixel. */
export const PNG: Image = {
  mediaType: 'image/png',
  data: 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==',
  name: 'pixel.png',
}

/** A DSH session as its user drives it, and the folder that it works in. */
export class Session {
  readonly dsh: Dsh
  readonly id: string
  readonly cwd: string

  constructor(dsh: Dsh, id: string, cwd: string) {
    this.dsh = dsh
    this.id = id
    this.cwd = cwd
  }

  /** Plays a turn that must complete, and returns its first model request. */
  async turn(prompt: Prompt, ...steps: Step[]): Promise<ModelRequest> {
    const { model } = this.dsh
    const earlier = model.requests.length
    model.script(...steps)
    await this.send(prompt)
    // After a crash the prompt may first open a control turn, which ends as blocked, and runs in the turn after it.
    const reason = await until('the turn to end', async () => {
      await this.idle()
      const end = (await this.events()).findLast((event) => event.type === 'turn/end')?.data.reason
      return (end as { kind: string } | undefined)?.kind !== 'blocked' && end
    })
    assert.deepEqual(model.violations, [])
    assert.deepEqual(reason, { kind: 'completed' })
    const request = model.requests
      .slice(earlier)
      .find(({ kind, sessionId }) => kind === 'agent' && sessionId === this.id)
    assert.ok(request, 'The turn made no model request.')
    return request
  }

  /** Answers once the turn has begun. */
  async send(prompt: Prompt, mode: 'queue' | 'steer' = 'queue'): Promise<void> {
    const { text, images } = typeof prompt === 'string' ? { text: prompt, images: [] } : prompt
    const content = [...(text ? [{ type: 'text', text }] : []), ...images.map((image) => ({ type: 'image', ...image }))]
    await this.dsh.api('session.prompt', { sessionId: this.id, mode, content })
  }

  async idle(): Promise<void> {
    await until(`session ${this.id} to be idle`, async () =>
      (await this.dsh.sessions()).some(({ sessionId, running }) => sessionId === this.id && !running),
    )
  }

  async cancel(): Promise<void> {
    await this.dsh.api('session.cancel', { sessionId: this.id })
    await this.idle()
  }

  /** Runs a slash command, whatever its outcome. */
  async command(line: string): Promise<CommandResult> {
    const args = { agentId: this.id, line, images: [] }
    const answer = await this.dsh.api<{ result: Pick<CommandResult, 'kind'> } | undefined>('commands/execute', { args })
    assert.ok(answer, `DSH has no command for "${line}".\n${this.dsh.child.output}`)
    return { text: '', ...answer.result }
  }

  /** Runs a slash command that must succeed, and returns its text. */
  async run(line: string): Promise<string> {
    const { kind, text } = await this.command(line)
    assert.equal(kind, 'success', `${line}: ${text}`)
    return text
  }

  /** Runs a slash command that must be refused, and returns its first line as `CODE: sentence`. */
  async refusal(line: string): Promise<string> {
    const { kind, text } = await this.command(line)
    const [, sentence, code] = /^(.*) \(([A-Z_]+)\)$/m.exec(text) ?? []
    assert.ok(kind === 'error' && code, `${line}: ${text}`)
    return `${code}: ${sentence}`
  }

  async events(): Promise<LogEvent[]> {
    const payload = { sessionId: this.id, maxMessages: 1e6 }
    const { events } = await this.dsh.api<{ events: { event: LogEvent }[] }>('session.history', payload)
    return events.map(({ event }) => event)
  }

  /** By default at the end of the last turn. */
  async fork(atSeq?: number): Promise<Session> {
    const { sessionId } = await this.dsh.api<{ sessionId: string }>('session.fork', { sessionId: this.id, atSeq })
    return new Session(this.dsh, sessionId, this.cwd)
  }

  path(name: string): string {
    return join(this.cwd, name)
  }

  /** Changes files as the user would. */
  write(tree: Tree): void {
    writeTree(this.cwd, tree)
  }

  tree(): Record<string, TreeEntry> {
    return readTree(this.cwd)
  }

  texts(): Record<string, string> {
    return readTexts(this.cwd)
  }
}
