import { l10n, window } from 'vscode'
import { dotted, type TranscriptEntry, timeText } from '../protocol.ts'
import { locale } from '../ui/format.ts'
import { fileName } from '../ui/text.ts'
import { type Source, toDocumentUri } from './uri.ts'

type TranscriptSource = Extract<Source, { kind: 'transcript' }>

/** The manifest gives this folder a plain language. As Markdown, a `command:` link in a message would be live. */
const FOLDER = '/dsh-transcripts'

const ROLES: Record<TranscriptEntry['role'], () => string> = {
  user: () => l10n.t('You'),
  assistant: () => l10n.t('Agent'),
  reasoning: () => l10n.t('Reasoning'),
  call: () => l10n.t('Tool call'),
  result: () => l10n.t('Tool result'),
  context: () => l10n.t('Context'),
  report: () => l10n.t('Report'),
}

/** A fold's entries are its report, then the steps that it replaced. Text is indented, so none passes for a heading. */
export function renderTranscript(entries: TranscriptEntry[], part?: 'report' | 'steps'): string {
  if (part === 'report') return entries[0]?.text ?? ''
  return entries
    .slice(part === 'steps' ? 1 : 0)
    .map(({ role, name, text, time }) => {
      const heading = dotted(ROLES[role](), name, role === 'user' && timeText(locale, time))
      // The editor takes a file with a NUL for a binary.
      return `▌${heading}\n${text
        .trimEnd()
        .replaceAll('\0', '␀')
        .replace(/^(?=.)/gm, '  ')}\n`
    })
    .join('\n')
}

export async function openTranscript(title: string, source: Omit<TranscriptSource, 'kind'>): Promise<void> {
  await window.showTextDocument(toDocumentUri(`${FOLDER}/${fileName(title)}`, { kind: 'transcript', ...source }))
}
