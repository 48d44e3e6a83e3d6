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
    await tab.dialog.locator('.rewind-opener', { hasText: 'a.txt' }).click()
    await tab.dialog.getByText('+旧').waitFor()
    await says(tab.dialog, '覆盖：部分', '与你的修改冲突：b.txt', '文件：已勾选 2 / 3', '移入隔离区')
    await screenshot(tab.page, 'web-dialog-zh-dark')
    await tab.confirm('撤回')
    await tab.result.getByText('消息已撤回。').waitFor()
    await screenshot(tab.page, 'web-result-zh-dark')
    await tab.button('设置').click()
    await tab.button('撤回隔离区').click()
    await tab.button('丢弃 新建.txt').waitFor()
    await screenshot(tab.page, 'web-quarantine-zh-dark')
  })
})
