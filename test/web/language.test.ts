import { screenshot } from '../rig/browser.ts'
import { bash, say, useDsh } from '../rig/index.ts'
import { chat, says, Tab } from './page.ts'

// DSH saves the choice of language, so this has a DSH of its own.
describe("DSH's page: in Chinese, in the dark theme", () => {
  const rig = useDsh()
  const tab = Tab.use({ colorScheme: 'dark' })

  it("follows the page's language as it changes", async () => {
    const session = await rig.session({ 'a.txt': '旧\n', 'b.txt': 'b0\n' })
    await chat(session, 1)
    await session.turn('把问候语改成中文', bash('echo 新 > a.txt; echo b1 > b.txt; echo c > 新建.txt'), say('A2'))
    session.write({ 'b.txt': 'mine\n' })
    await tab.open(session)
    await tab.button('Settings').click()
    await tab.button('Recall quarantine').waitFor()
    await tab.button('English').click()
    await tab.page.getByRole('menuitem', { name: '中文' }).click()
    await tab.button('撤回隔离区').waitFor()
    await tab.page.keyboard.press('Escape')

    await tab.preview('把问候语改成中文', '撤回此消息')
    await tab.toggle('a.txt')
    await tab.dialog.getByText('+旧').waitFor()
    await says(tab.dialog, '部分内容不会恢复：b.txt', '与你的修改冲突', '2 个文件', '移入隔离区')
    await screenshot(tab.page, 'web-dialog-zh-dark')
    await tab.confirm('撤回')
    await says(tab.result, '已撤回“把问候语改成中文”。保持不变：b.txt。')
    await tab.drafts('把问候语改成中文')
    await tab.type('/rewind plan undo')
    await says(tab.rows('command').last(), '预览，尚未做任何改动', '恢复范围：')
    await tab.drafts('把问候语改成中文')
    await tab.composer.fill('')
    await tab.type('/rewind 9')
    await says(tab.rows('command').last(), '此对话中没有消息 9（只有 1 到 1）', 'NO_SUCH_MESSAGE')
    await tab.drafts('')
    await tab.composer.pressSequentially('/rew')
    await tab.page.getByText('撤回一条消息，以及其后的文件改动').waitFor()
    await screenshot(tab.page, 'web-result-zh-dark')
    await tab.button('设置').click()
    await tab.button('撤回隔离区').click()
    await tab.button('丢弃 新建.txt').waitFor()
    await screenshot(tab.page, 'web-quarantine-zh-dark')
  })
})
