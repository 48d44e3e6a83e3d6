import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setImmediate as nextTurn } from 'node:timers/promises'
import { createEngine } from '../../host-plugin/src/engine/engine.ts'
import { layoutOf } from '../../host-plugin/src/platform/layout.ts'
import { newOperationId } from '../../host-plugin/src/protocol/index.ts'
import { UNWATCHED } from '../unit/engine/desk.ts'
import type { Driver } from './driver.ts'
import { type History, type Move, type Node, pathTo } from './history.ts'
import type { Stage } from './play.ts'

const LIMITS = { exclude: [], maxFileBytes: 1 << 24, maxFiles: 10_000, maxStoreBytes: 1 << 28, retentionDays: 30 }

/** The nodes and the operation that DSH's thread would name for this move. */
function selectionOf({ nodes, operations }: History, move: Move, times: Map<Node, number>) {
  const { kind, node, operation, left, entered } = move
  const first = node ? nodes.indexOf(node) : (operation?.nodes ?? 0)
  const later = nodes.slice(first)
  const range = {
    recall: later,
    revert: left,
    undo: left.filter((each) => later.includes(each)),
    switch: [...left, ...entered],
  }[kind]
  return {
    kind,
    anchors: range.map(({ key }) => key),
    calls: range.flatMap(({ key, tool }) => (tool ? { key, tool } : [])),
    before: (kind === 'recall' ? operations.find((each) => each.nodes > first) : operation)?.id,
    paths: move.path && [move.path],
    line: move.hunk?.line,
    since: Math.min(Date.now(), ...range.map((each) => times.get(each) ?? 0)),
  }
}

/** The worker's engine on this thread, called as DSH's thread would call it. */
export async function engineDriver({ root, cwd, shell, history }: Stage): Promise<Driver> {
  const errors: string[] = []
  const dshHome = join(root, 'home')
  const start = () => createEngine({ dshHome, ...LIMITS }, (line) => errors.push(line))
  const session = { id: 'session-oracle', cwd }
  const times = new Map<Node, number>()
  let engine = start()

  function siteOf(step: Node) {
    times.set(step, Date.now())
    const path = pathTo(step)
    const place = { message: path.findLast(({ tool }) => !tool)?.key, order: path.length }
    return { session, anchor: step.key, agentId: session.id, tool: step.tool ?? '', ...place }
  }

  async function close(): Promise<string[]> {
    await nextTurn()
    await engine.close()
    return errors
  }

  return {
    quarantine: join(layoutOf(dshHome).quarantine, session.id),
    send: (message) => engine.prepare(session, siteOf(message).anchor),
    async shell(step, command) {
      const window = await engine.openWindow(siteOf(step), [{ text: command, cwd }])
      await shell.run(cwd, command)
      engine.closeWindow(session.id, window, [step.key], false)
    },
    async write(step, path, text) {
      const edit = await engine.beginEdit(siteOf(step), join(cwd, path))
      mkdirSync(dirname(join(cwd, path)), { recursive: true })
      writeFileSync(join(cwd, path), text)
      engine.endEdit(edit, [step.key], false)
    },
    settle: () => engine.settle(session.id),
    async restart() {
      await close()
      engine = start()
    },
    async preview(move, options) {
      const request = { selection: selectionOf(history, move, times), options, remote: false }
      const { digest, ...preview } = await engine.plan(session, request)
      async function confirm() {
        const due = { kind: move.kind, ref: '', from: '', operationId: newOperationId() }
        await engine.apply(session, { ...request, move: due, title: 'Title', digest }, UNWATCHED)
        engine.closeJournal(due.operationId)
        return due.operationId
      }
      return { ...preview, confirm }
    },
    content: async (hash) => engine.content(session, hash, true),
    close,
  }
}
