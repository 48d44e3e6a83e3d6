import type { SessionHeader } from '@deepseek-ai/dsh-session'
import { RewindError } from '../protocol/index.ts'

const KNOWN_FORMATS = [0]

export function isKnownFormat(header: SessionHeader): boolean {
  return KNOWN_FORMATS.includes(header.version)
}

/** DSH checks a log as it loads it, so one event in a form that it does not expect can cost the whole session. */
export function assertKnownFormat(header: SessionHeader): void {
  if (!isKnownFormat(header)) {
    throw new RewindError('UNSUPPORTED_HOST', `log format ${header.version}; known: ${KNOWN_FORMATS.join(', ')}`)
  }
}
