import type { Sessions } from '../host/sessions.ts'
import {
  branchNodes,
  type ChangeNode,
  child,
  fileNodes,
  inOneRow,
  messageNode,
  type Node,
  part,
  type SessionNode,
  treeNodes,
} from './nodes.ts'

/** The rows below any row of the Sessions view but a session's. */
export async function childrenOf(sessions: Sessions, node: Exclude<Node, SessionNode>): Promise<Node[]> {
  const { sessionId } = node
  /** The view and the list of steps name only the first files, so all are asked for. */
  const files = async (parent: Node & ChangeNode, count: number) => {
    const { messageId, step } = parent
    return count > 0 ? fileNodes(parent, await sessions.request('changes', { sessionId, messageId, step })) : []
  }

  switch (node.kind) {
    case 'message': {
      const { landmarks, steps } = node.message
      return [
        ...landmarks.map((landmark) => ({ ...child(node, 'landmark', landmark.kind + landmark.id), landmark })),
        ...(await files(node, node.message.fileCount)),
        ...(steps > 0 ? [part(node, 'steps')] : []),
        ...inOneRow(node, branchNodes(node, node.tries)),
      ]
    }
    case 'steps': {
      const steps = await sessions.request('steps', { sessionId, messageId: node.messageId })
      return steps.map((summary) => ({ ...part(node, 'step', String(summary.number)), step: summary.number, summary }))
    }
    case 'step': {
      return [
        ...node.summary.calls.map((call, index) => ({ ...child(node, 'call', String(index)), call })),
        ...(await files(node, node.summary.fileCount)),
      ]
    }
    case 'folder':
      return treeNodes(node, node.folder.children)
    case 'file': {
      const { file, paths } = node
      if (file.before.kind !== 'file' || file.after.kind !== 'file') return []
      const hunks = await sessions.request('hunks', { sessionId, before: file.before.hash, after: file.after.hash })
      return hunks.map((hunk) => ({ ...part(node, 'hunk', String(hunk.line)), paths, line: hunk.line, file, hunk }))
    }
    case 'branch':
      return node.branch.messages.map((message) => messageNode(node, message, 'branch'))
    case 'group':
      return node.members
    default:
      return []
  }
}
