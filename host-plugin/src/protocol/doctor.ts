import * as z from 'zod/mini'
import { sizeText } from './format.ts'
import { type Locale, type Phrase, say } from './locale.ts'
import { LostFeature, lostFeatureText } from './notes.ts'
import { PageFeature, pageFeatureText } from './page-report.ts'
import { DiskUsage } from './quarantine.ts'

/** Something that went wrong inside Rewind. `detail` holds its stack and those of its causes, and no file content. */
export const Fault = z.object({ time: z.number(), count: z.number(), message: z.string(), detail: z.string() })
export type Fault = z.infer<typeof Fault>

/** What a bug report needs to say about a host. */
export const Diagnosis = z.object({
  /** The plugin's release. */
  version: z.string(),
  protocol: z.number(),
  /** DSH's release and the format of its logs, where it tells them. */
  dsh: z.optional(z.string()),
  logFormat: z.optional(z.number()),
  /** Node's release, the system and the processor. */
  runtime: z.string(),
  storeFormat: z.string(),
  storeFolder: z.string(),
  /** Missing where the store cannot be opened. */
  usage: z.optional(DiskUsage),
  /** The features that Rewind cannot offer on this DSH. */
  missing: z.array(LostFeature),
  /** What the browser half lacks, as the last page to reach this host said. */
  missingInPage: z.array(PageFeature),
  /** Newest first, from every DSH process of this home. */
  faults: z.array(Fault),
})
export type Diagnosis = z.infer<typeof Diagnosis>

/** The report of `/rewind doctor` and of "DSH: Copy diagnostics". Its first line gives the verdict. */
export function diagnosisText(locale: Locale, diagnosis: Diagnosis): string {
  const { version, protocol, dsh = '?', logFormat = '?', runtime, usage, faults } = diagnosis
  const missing = [
    ...diagnosis.missing.map((feature) => lostFeatureText(locale, feature)),
    ...diagnosis.missingInPage.map((feature) => pageFeatureText(locale, feature)),
  ]
  const line = (phrase: Phrase, ...args: (string | number)[]): string => say(locale, phrase, ...args)
  return [
    line(
      [
        'Rewind {0} on DSH {1}. Missing features: {2}. Recent faults: {3}.',
        'Rewind {0}，DSH {1}。缺少的功能：{2}。近期故障：{3}。',
      ],
      version,
      dsh,
      missing.length,
      faults.length,
    ),
    line(['Protocol {0}, log format {1}, {2}', '协议 {0}，日志格式 {1}，{2}'], protocol, logFormat, runtime),
    line(['Store: format {0}, in {1}', '存储：格式 {0}，位于 {1}'], diagnosis.storeFormat, diagnosis.storeFolder),
    usage
      ? line(
          ['History: {0} of {1}. Quarantine: {2}.', '历史：{0} / {1}。隔离区：{2}。'],
          ...[usage.storeBytes, usage.maxStoreBytes, usage.quarantineBytes].map(sizeText),
        )
      : line(['The store cannot be opened.', '无法打开存储。']),
    ...missing.map((feature) => line(['Missing: {0}', '缺少：{0}'], feature)),
    ...faults.map(
      ({ time, count, detail }) => `\n${new Date(time).toISOString()}${count > 1 ? ` ×${count}` : ''} ${detail}`,
    ),
  ].join('\n')
}
