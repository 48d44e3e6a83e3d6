import type { SessionHeader } from '@deepseek-ai/dsh-session'
import { because, RewindError } from '../../protocol/index.ts'
import { FORMATS, type Format } from './formats.ts'
import { dsh, missingExports, optional } from './library.ts'
import type { Agent, Context } from './types.ts'

// DSH checks a log as it loads it, so one event in a form that it does not expect can cost the whole session.

/** Names the versions, and then what is amiss. */
export function unsupported(problem: string, version = dsh.SESSION_FORMAT_VERSION, cause?: unknown): RewindError {
  const subject = [because('release', optional.release ?? '?'), because('log-format', version ?? '?'), problem]
  return new RewindError('UNSUPPORTED_HOST', subject.join('\n'), { cause })
}

/** Each of `members` must be there under one of its names, which `|` separates. */
function lacking(owner: string, object: object | undefined, members: readonly string[]): string[] {
  const absent = members.filter((member) => !object || !member.split('|').some((name) => name in object))
  return absent.map((member) => `${owner}.${member}`)
}

function unknownFormat(version: number): RewindError | undefined {
  return FORMATS.has(version)
    ? undefined
    : unsupported(because('known-formats', [...FORMATS.keys()].join(', ')), version)
}

function unknownApi(missing: readonly string[]): RewindError | undefined {
  return missing.length > 0 ? unsupported(because('no-call', missing.join(', '))) : undefined
}

/** Why Rewind cannot work with this DSH at all, if that is so. */
export const hostRefusal: RewindError | undefined =
  unknownApi(missingExports) ??
  unknownFormat(dsh.SESSION_FORMAT_VERSION) ??
  unknownApi(lacking('Session', dsh.Session.prototype, ['events|snapshotEvents', 'append', 'surface']))

export function isKnownFormat(header: SessionHeader): boolean {
  return !hostRefusal && FORMATS.has(header.version)
}

export function formatOf(header: SessionHeader): Format {
  const refusal = hostRefusal ?? unknownFormat(header.version)
  if (refusal) throw refusal
  return FORMATS.get(header.version) as Format
}

/** Why Rewind cannot run a control turn on this agent, if that is so. */
export function controlTurnRefusal(ctx: Context, agent: Agent): RewindError | undefined {
  const jobs = ctx.get('jobs')
  return unknownApi([
    ...lacking('agent', agent, ['runMaintenance', 'followup', 'send', 'whenIdle']),
    ...lacking('inbox', agent.inbox, ['nextTurn', 'nextStep', 'prepend', 'remove', 'splice']),
    ...lacking('sessions', ctx.sessions, ['flush']),
    ...(jobs ? lacking('jobs', jobs, ['onJobDone|events']) : []),
  ])
}

/** Call it before any file changes: the control turn that needs these calls comes after them. */
export function assertControlTurnWorks(ctx: Context, agent: Agent): void {
  const refusal = controlTurnRefusal(ctx, agent)
  if (refusal) throw refusal
}
