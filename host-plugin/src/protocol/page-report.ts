import * as z from 'zod/mini'
import { type Locale, type Phrase, say } from './locale.ts'

const FEATURES = {
  'hiding-recalled-rows': ['hiding recalled messages', '隐藏已撤回的消息'],
  'recall-button': ['the recall button', '撤回按钮'],
  'preview-dialog': ['the preview', '预览对话框'],
  'result-bar': ['the result bar', '结果栏'],
  'text-in-composer': ['recalled text in the composer', '将撤回的文字放回输入框'],
  'images-in-composer': ['recalled images in the composer', '将撤回的图片放回输入框'],
  'fold-rows': ['the rows of folds', '折叠行'],
  'command-picker': ["the command's picker", '命令的选择列表'],
  'command-answers': ["the command's answers in full", '完整显示命令的回答'],
  'quarantine-settings': ['the quarantine in Settings', '设置中的隔离区'],
  'session-links': ['links to a session', '会话链接'],
} satisfies Record<string, Phrase>

/** The parts of the browser half. Each needs its own slots and services of DSH's page, and can be lost alone. */
export const PageFeature = z.enum(Object.keys(FEATURES) as (keyof typeof FEATURES)[])
export type PageFeature = z.infer<typeof PageFeature>

export function pageFeatureText(locale: Locale, feature: PageFeature): string {
  return say(locale, ["in DSH's page, {0}.", 'DSH 页面中的功能：{0}。'], say(locale, FEATURES[feature]))
}

/** The parameters of `report` on the page's channel. */
export const PageReport = z.strictObject({
  locale: z.enum(['en', 'zh']),
  missing: z.array(PageFeature).check(z.maxLength(PageFeature.options.length)),
})
export type PageReport = z.infer<typeof PageReport>
