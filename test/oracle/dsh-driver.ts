import { join } from 'node:path'
import { layoutOf } from '../../host-plugin/src/platform/layout.ts'
import type { Target } from '../../host-plugin/src/protocol/index.ts'
import { bash, type Client, type Dsh, type Reply, read, type Session, say, together, write } from '../rig/index.ts'
import type { Driver } from './driver.ts'
import { type Move, messageOf } from './history.ts'
import type { Stage } from './play.ts'
import { gitEnv, quote, withHelpers } from './shell.ts'

/** A session of the real DSH. The model waits for the script's next line, so the user can act in mid-turn. */
export async function dshDriver(dsh: Dsh, { root, cwd, history }: Stage): Promise<Driver & { session: Session }> {
  const session = await dsh.createSession(cwd)
  const sessionId = session.id
  const exports = Object.entries(gitEnv(root)).map(([name, value]) => `${name}=${quote(value)}`)
  let client: Client | undefined
  /** Answers the model request that is waiting, while a turn runs. */
  let answer: ((reply: Reply) => void) | undefined

  /** Connects anew after a restart. */
  const call: Client['call'] = async (method, params) => {
    if (!client || client.socket.destroyed) client = await dsh.connect()
    return client.call(method, params)
  }

  /** Resolves when DSH next asks the model. */
  function nextRequest(): Promise<void> {
    return new Promise((asked) =>
      dsh.model.script(
        () =>
          new Promise<Reply>((resolve) => {
            answer = resolve
            asked()
          }),
      ),
    )
  }

  function reply(step: Reply): Promise<void> {
    const asked = nextRequest()
    answer?.(step)
    return asked
  }

  async function endTurn(): Promise<void> {
    if (!answer) return
    answer(say('Done.'))
    answer = undefined
    await session.idle()
  }

  async function targetOf({ kind, node, operation, path, hunk }: Move): Promise<Target> {
    if (kind === 'undo') return { kind }
    if (kind === 'switch') return { kind, branchId: operation.id }
    const { messages } = await call('view', { sessionId })
    const message = messageOf(node)
    const step = node.tool && history.stepsOf(message).indexOf(node) + 1
    const target = { messageId: messages[history.messages.indexOf(message)].id, step }
    return kind === 'recall' ? { kind, ...target } : { kind, ...target, paths: path && [path], line: hunk?.line }
  }

  return {
    session,
    quarantine: join(layoutOf(dsh.home).quarantine, sessionId),
    async send({ key }) {
      await endTurn()
      await Promise.all([nextRequest(), session.send(key)])
    },
    shell: (_, command) => reply(bash(`export ${exports.join(' ')}\n${withHelpers(command)}`)),
    write: (_, path, text) => reply(together(read(path), write(path, text))),
    async settle() {
      await call('view', { sessionId })
    },
    async restart() {
      await endTurn()
      await dsh.restart()
    },
    async preview(move, options) {
      await endTurn()
      const request = { sessionId, target: await targetOf(move), options }
      const plan = await call('plan', request)
      return { ...plan, confirm: async () => (await call('apply', { ...request, planId: plan.id })).operationId }
    },
    content: async (hash) => Buffer.from((await call('content', { sessionId, hash })).base64, 'base64'),
    async close() {
      await endTurn()
      dsh.disconnect()
      return dsh.model.violations.splice(0)
    },
  }
}
