import z from '@deepseek-ai/schemastery'

export interface Config {
  toolName: string
  checkpointToolName: string
  commandName: string
  maxTokens: number
  maxSummarizationRetries: number
  summarizationProvider?: string
  summarizationModel?: string
  reportLanguage: 'en' | 'zh'
  exclude: string[]
  maxFileBytes: number
  maxFiles: number
  maxStoreBytes: number
  retentionDays: number
}

const MIB = 1024 * 1024
const TOOL_NAME = /^[A-Za-z][\w-]{0,63}$/

export const Config: z<Config> = z.object({
  toolName: z.string().pattern(TOOL_NAME).default('rewind').description('The tool that folds.'),
  checkpointToolName: z.string().pattern(TOOL_NAME).default('checkpoint').description('The tool that sets a mark.'),
  commandName: z
    .string()
    .pattern(/^[a-z][a-z0-9_-]*$/)
    .default('rewind')
    .description('The slash command.'),
  maxTokens: z.natural().min(1).default(4096).description('Room for a report, at the first attempt.'),
  maxSummarizationRetries: z.natural().default(2).description('Further attempts after an empty or cut-off report.'),
  summarizationProvider: z.string().description("The provider that writes reports, if not the session's."),
  summarizationModel: z.string().description("The model that writes reports, if not the session's."),
  reportLanguage: z.union(['en', 'zh']).default('en').description('The language of reports.'),
  exclude: z.array(z.string()).default([]).description('Gitignore patterns that scans leave out.'),
  maxFileBytes: z
    .natural()
    .min(1)
    .default(100 * MIB)
    .description('A larger file is watched, but not stored.'),
  maxFiles: z.natural().min(1).default(300_000).description('The most files scanned in one workspace.'),
  maxStoreBytes: z
    .natural()
    .min(1)
    .default(2048 * MIB)
    .description('The budget of the stored files and change records, without the quarantine.'),
  retentionDays: z.number().min(0).default(30).description('How long change records are kept.'),
})
