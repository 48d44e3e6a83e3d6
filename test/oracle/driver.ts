import type { PlanOptions } from '../../host-plugin/src/protocol/index.ts'
import type { Move, Node } from './history.ts'
import type { Preview } from './result.ts'

/** One session of the product, in one workspace. */
export interface Driver {
  /** The folder of the session's quarantine. */
  readonly quarantine: string
  send(message: Node): Promise<void>
  shell(step: Node, command: string): Promise<void>
  /** By the agent's edit tool. */
  write(step: Node, path: string, text: string): Promise<void>
  /** Resolves once the agent's commands are recorded. A change of the user's before that would be uncertain. */
  settle(): Promise<void>
  restart(): Promise<void>
  /** `confirm` runs this very plan, and gives the operation's id. */
  preview(move: Move, options: PlanOptions): Promise<Preview & { confirm(): Promise<string> }>
  /** The bytes of a version that a preview named. */
  content(hash: string): Promise<Buffer>
  /** Gives what the product reported as errors. */
  close(): Promise<string[]>
}
