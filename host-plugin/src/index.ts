import { join } from 'node:path'
import type { Config } from './config.ts'
import { EngineClient } from './engine/api.ts'
import { fileNameOf, layoutOf, openStore } from './platform/layout.ts'
import { watchActivity } from './plugin/dsh/activity.ts'
import { webUrl } from './plugin/dsh/api/front-door.ts'
import { ControlTurns } from './plugin/dsh/control-turn.ts'
import { Families } from './plugin/dsh/family.ts'
import { afterStartup, dshHome, warnings, watchRoots } from './plugin/dsh/lifecycle.ts'
import { Sessions } from './plugin/dsh/sessions.ts'
import { hostRefusal } from './plugin/dsh/support.ts'
import type { Agent, Context } from './plugin/dsh/types.ts'
import { servePage } from './plugin/dsh/web-channel.ts'
import { filterRequests } from './plugin/dsh/wire-filter.ts'
import type { RewindService } from './plugin/entry/api.ts'
import { rewindCommand } from './plugin/entry/command.ts'
import { claimNames } from './plugin/entry/names.ts'
import { pageServer } from './plugin/entry/page-server.ts'
import { Roster } from './plugin/entry/roster.ts'
import { createService } from './plugin/entry/service.ts'
import { startSocketServer } from './plugin/entry/socket-server.ts'
import { Folds } from './plugin/fold/folds.ts'
import { Completion } from './plugin/rewind/completion.ts'
import { Recalls } from './plugin/rewind/recalls.ts'
import { ToolKinds } from './plugin/tracking/tool-kinds.ts'
import { Tracker } from './plugin/tracking/tracker.ts'
import { PACKAGE_NAME, type PageInfo } from './protocol/index.ts'

export { Config } from './config.ts'
export type { CallOptions, RewindService } from './plugin/entry/api.ts'
export type { ErrorCode, FoldResult, Outcome, Plan, PlanOptions, Target } from './protocol/index.ts'
export { RewindError } from './protocol/index.ts'

declare module '@deepseek-ai/cordis' {
  interface Context {
    rewind: RewindService
  }
}

export const name: string = PACKAGE_NAME
export const inject: string[] = ['agents', 'sessions', 'tools', 'llm', 'systemPrompt']

export function apply(ctx: Context, config: Config): void {
  const warn = warnings()
  /** A fault of ours costs a feature, and never DSH's start. */
  const attempt = <T>(task: () => T): T | undefined => {
    try {
      return task()
    } catch (error) {
      warn(error)
      return undefined
    }
  }
  const layout = layoutOf(dshHome())
  const store = attempt(() => openStore(layout))
  const quarantineFolder = (sessionId: string): string => join(layout.quarantine, fileNameOf(sessionId))
  const onChange = (agent: Agent): void => roster.statusChanged(agent)

  const files = new EngineClient({ ...config, dshHome: dshHome() }, warn)
  const kinds = new ToolKinds()
  const tracker = new Tracker(files, warn)
  const families = new Families(ctx)
  const sessions = new Sessions(ctx, () => (kinds.own.size > 0 ? config.checkpointToolName : ''), onChange)
  const completion = new Completion(ctx, sessions, files, layout.journals)
  const turns = new ControlTurns(ctx, (agent) => completion.overdue(agent), warn)
  const recalls = new Recalls({ ctx, sessions, families, turns, completion, files, kinds, quarantineFolder, onChange })
  const folds = new Folds({ ctx, config, sessions, turns, files, onChange })
  const stateOf = (agent: Agent) =>
    recalls.isMoving(agent) ? 'rewinding' : folds.isFolding(agent) ? 'folding' : undefined
  const roster: Roster = new Roster({
    ctx,
    layout: store,
    sessions,
    turns,
    completion,
    tracker,
    stateOf,
    onError: warn,
  })
  const service = createService({ ctx, sessions, families, roster, recalls, folds, files })
  const command = rewindCommand(config.commandName, service, roster, quarantineFolder)

  // On a DSH that Rewind does not know, it stays out of the agents' way and serves the quarantine alone.
  if (hostRefusal) warn(hostRefusal)
  else {
    filterRequests(ctx)
    watchActivity(ctx, { sessions, families, tracker, kinds })
  }
  attempt(() => ctx.provide('rewind', service))
  if (store && completion.anyJournal) files.call('recover', undefined).catch(warn)

  const pageInfo = Promise.withResolvers<PageInfo>()
  servePage(ctx, pageServer(service, pageInfo.promise), warn)

  let server: Promise<(() => void) | undefined> | undefined
  afterStartup(ctx, () => {
    const hasCommand = claimNames(ctx, { config, service, sessions, command, kinds, warn })
    pageInfo.resolve({ commandName: hasCommand ? config.commandName : undefined, quarantineFolder: layout.quarantine })
    if (!hostRefusal) watchRoots(ctx, roster, warn)
    sessions.listAhead().catch(warn)
    const info = () => ({ canResume: sessions.canResume, webUrl: webUrl(ctx) })
    if (store)
      server = startSocketServer(layout.hosts, { service, pushes: roster.pushes, info }).catch(
        (error) => void warn(error),
      )
  })
  ctx.effect(() => async () => {
    attempt((await server) ?? (() => {}))
    await recalls.drain()
    await files.dispose()
    attempt(() => roster.dispose())
  })
}
