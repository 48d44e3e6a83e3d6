import type { Config } from '../../config.ts'
import { messageOf, PACKAGE_NAME } from '../../protocol/index.ts'
import { type Command, registerCommand } from '../dsh/lifecycle.ts'
import type { Sessions } from '../dsh/sessions.ts'
import { hostRefusal } from '../dsh/support.ts'
import type { Context } from '../dsh/types.ts'
import { guideFolding, registerCheckpoint, registerFold } from '../fold/tools.ts'
import type { ToolKinds } from '../tracking/tool-kinds.ts'
import type { RewindService } from './api.ts'

interface Parts {
  readonly config: Config
  readonly service: RewindService
  readonly sessions: Sessions
  readonly command: Command
  readonly kinds: ToolKinds
  warn(problem: unknown): void
}

/**
 * Registers the command and the two tools. Other plugins use these names too, and whichever registers second throws,
 * so this runs after them and gives way. Answers whether the command is ours.
 */
export function claimNames(ctx: Context, { config, service, sessions, command, kinds, warn }: Parts): boolean {
  const claim = <T>(key: 'commandName' | 'toolName' | 'checkpointToolName', register: () => T): T | undefined => {
    try {
      return register()
    } catch (error) {
      warn(`"${config[key]}" is taken. Set ${key} on the row ${PACKAGE_NAME} to another name. (${messageOf(error)})`)
      return undefined
    }
  }
  const hasCommand = claim('commandName', () => {
    registerCommand(ctx, command)
    return true
  })
  if (hostRefusal) return hasCommand === true
  const names = { checkpoint: config.checkpointToolName, fold: config.toolName, language: config.reportLanguage }
  const tools = [
    claim('checkpointToolName', () => registerCheckpoint(ctx, names, sessions)),
    claim('toolName', () => registerFold(ctx, names, service.rewind)),
  ]
  // Neither tool is of any use without the other.
  if (tools.includes(undefined)) for (const dispose of tools) dispose?.()
  else {
    kinds.own.add(names.checkpoint).add(names.fold)
    claim('toolName', () => guideFolding(ctx, names, sessions))
  }
  return hasCommand === true
}
