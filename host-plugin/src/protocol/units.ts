import * as z from 'zod/mini'
import { gitFields, gitText } from './git.ts'
import { type Locale, type Phrase, say } from './locale.ts'

const common = {
  /** Its key in `PlanOptions.tick` and `untick`, and in the `unit` of its rows. */
  id: z.string(),
  /** The file or folder that it is named for, as in `FileDiff.label`. */
  label: z.string(),
  /** Whether the plan writes it. */
  ticked: z.boolean(),
  /** Whether it has a tick box. One without cannot be written. */
  tickable: z.boolean(),
  /** What the user can run to finish the job, and in which folder. It holds no text from the workspace. */
  command: z.optional(z.object({ text: z.string(), cwd: z.string() })),
}

/** What belongs together. It is one row with one tick box, and is written whole or not at all. */
export const Unit = z.discriminatedUnion('kind', [
  z.object({ ...common, ...gitFields }),
  /** `label` is renamed back to `to`. One without a tick box cannot be, as `to` is taken. */
  z.object({ ...common, kind: z.literal('rename'), to: z.string() }),
  z.object({ ...common, kind: z.literal('database'), left: z.optional(z.enum(['open', 'written', 'not-held'])) }),
  /** A folder of dependencies, which is never stored. */
  z.object({ ...common, kind: z.literal('dependencies'), left: z.enum(['mismatch', 'removed']) }),
])
export type Unit = z.infer<typeof Unit>

const LEFT: Record<NonNullable<Extract<Unit, { kind: 'database' | 'dependencies' }>['left']>, Phrase> = {
  open: [
    'Database {0} stays: a program has it open. Close that first.',
    '数据库 {0} 保持不变：有程序正在使用。请先关闭该程序。',
  ],
  written: [
    'Database {0} stays: something else has written to it since.',
    '数据库 {0} 保持不变：之后有其他程序写入过。',
  ],
  'not-held': ['Database {0} stays: a part of it is not stored.', '数据库 {0} 保持不变：其中一部分未被保存。'],
  mismatch: ['{0} no longer matches the files that describe it.', '{0} 与依赖清单不再一致。'],
  removed: ['{0} was deleted, and dependencies are not stored.', '{0} 已被删除，而依赖目录不会被保存。'],
}

const RENAME: Phrase = ['Rename {0} back to {1}', '将 {0} 改回 {1}']
const RENAME_LEFT: Phrase = [
  '{0} stays: it was {1}, and that name is taken. Move {1} away, then preview again.',
  '{0} 保持不变：它原为 {1}，而该名称已被占用。请先移开 {1}，再重新预览。',
]

/** The unit's one row, with what the user should do about it. */
export function unitText(locale: Locale, unit: Unit): string {
  const run = unit.command ? say(locale, [' Run `{0}`.', '请运行 `{0}`。'], unit.command.text) : ''
  if (unit.kind === 'git') return gitText(locale, unit) + run
  if (unit.kind === 'rename') return say(locale, unit.tickable ? RENAME : RENAME_LEFT, unit.label, unit.to)
  if (unit.left) return say(locale, LEFT[unit.left], unit.label) + run
  return say(locale, ['Database {0}: all its files go back together', '数据库 {0}：所有文件一并恢复'], unit.label)
}
