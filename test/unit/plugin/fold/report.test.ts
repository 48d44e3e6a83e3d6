import assert from 'node:assert/strict'
import { isToolCall } from '../../../../host-plugin/src/plugin/fold/markup.ts'
import { reportText } from '../../../../host-plugin/src/plugin/fold/wording.ts'

describe('a report that is a tool call', () => {
  it('is known in the markup of each kind of model, also after an announcement, in a fence or cut short', () => {
    for (const text of [
      '<｜｜DSML｜｜tool_calls>\n<｜｜DSML｜｜invoke name="read">',
      '<｜DSML｜function_calls>…</｜DSML｜function_calls>',
      '<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>read<｜tool▁sep｜>{}<｜tool▁calls▁end｜>',
      '<|tool_calls_section_begin|><|tool_call_begin|>read',
      '<tool_call>\n{"name": "read"}\n</tool_call>',
      '<minimax:tool_call><invoke name="read"></invoke></minimax:tool_call>',
      '[TOOL_CALLS] [{"name": "read"}]',
      'Let me look once more.<｜｜DSML｜｜tool_calls></｜｜DSML｜｜tool_calls>',
      '```xml\n<function=read></function>\n```',
    ])
      assert.ok(isToolCall(text), text)
  })

  it('is not one that tells of such markup', () => {
    for (const text of [
      'Findings: the parser drops `<tool_call>`',
      'Findings: it printed\n```\n<｜｜DSML｜｜tool_calls>\n```',
      'Findings: parse.ts:3 looks for <tool_call> and fails.',
      '<findings>The port is 80.</findings>',
    ])
      assert.ok(!isToolCall(text), text)
  })
})

describe("a report's list of changed paths", () => {
  const files = (folder, count, ignored = false) =>
    Array.from({ length: count }, (_, n) => ({ path: `/${folder}${n}`, label: `${folder}${n}`, ignored }))
  const listOf = (locale, changed) =>
    reportText(locale, { prompt: undefined }, 'Body', { steering: [], read: [], running: [], changed }).split(
      'Body\n\n',
    )[1]

  it('names all source that fits', () => {
    assert.equal(listOf('en', files('src/', 200)).split(', ').length, 200)
  })

  it('sums up large folders where it does not fit, as in a project without git', () => {
    assert.equal(
      listOf('en', [...files('dist/', 300), ...files('src/', 2)]),
      'Changed: src/0, src/1, dist/ (300 files)',
    )
  })

  it('sums up what git ignores, however little, in the language of the report', () => {
    const changed = [...files('dist/', 3, true), ...files('log', 1, true), ...files('src/', 1)]
    assert.equal(listOf('zh', changed), '已修改：src/0\n\n已修改且被 Git 忽略：log0, dist/（3 个文件）')
  })
})
