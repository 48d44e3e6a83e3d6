import assert from 'node:assert/strict'
import { screenshot } from '../rig/browser.ts'
import { bash, hang, say } from '../rig/index.ts'
import { useWorkbench } from './fixture.ts'

describe('the installed extension in Chinese', () => {
  const shared = useWorkbench({ locale: 'zh-cn', theme: 'high-contrast' })

  it('recalls by keyboard alone, with rows that a screen reader can tell apart', async () => {
    const { ui } = shared
    const { keyboard } = ui.page
    const session = await shared.session({ '说明.md': '旧的\n' })
    await session.turn('修改说明', bash('echo 新的 > 说明.md'), say('好。'))
    await session.turn('别的事情')
    await ui.row(ui.sessions, /修改说明.*1 个文件/).waitFor()

    await ui.run('DSH: 回退到消息…')
    await ui.pick('别的事情').waitFor()
    await keyboard.type('.md')
    await ui.pick('别的事情').waitFor({ state: 'hidden' })
    await keyboard.press('Enter')
    await ui.row(ui.preview, /全部可以恢复.*移出 2 条消息/).waitFor()
    await ui.preview.getByRole('treeitem', { name: '对话和文件 · 已选中' }).waitFor()
    await ui.preview.getByRole('treeitem', { name: '说明.md · 已修改 · +1 -1 · 恢复' }).waitFor()
    await ui.line('旧的', 'modified').waitFor()
    await screenshot(ui.page, 'ui-chinese')
    await keyboard.press('ControlOrMeta+Enter')
    await ui.toast('已撤回“修改说明”').waitFor()
    assert.deepEqual(session.texts(), { '说明.md': '旧的\n' })
    await ui.tab('草稿 - 修改说明').waitFor()
  })

  it('has no English in the preview of a running turn, or in the refusal of a put-back', async () => {
    const { ui, rig } = shared
    const session = await shared.session()
    rig.model.script(bash('echo 内容 > 新文件'), hang())
    await session.send('一直运行')
    await ui.row(ui.sessions, '新文件').waitFor()
    await ui.press(ui.row(ui.sessions, '一直运行'), '撤回此消息', ui.row(ui.preview, '仍在运行'))
    assert.doesNotMatch((await ui.rows(ui.preview)).join(), /[a-z]/i)
    await ui.pressInTitle(ui.preview, '停止并撤回', ui.tab('草稿 - 一直运行'))

    session.write({ '新文件/占用': '' })
    await ui.showQuarantine()
    const refusal = ui.page.locator('.notification-toast', { has: ui.page.locator('.codicon-error') })
    await ui.press(ui.row(ui.quarantine, '新文件'), '放回', refusal)
    const text = await refusal.locator('.notification-list-item-message').innerText()
    assert.doesNotMatch(text.replace(session.cwd, ''), /[a-z]/i)
  })
})
