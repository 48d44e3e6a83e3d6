import { setTimeout as sleep } from 'node:timers/promises'
import { isDeepStrictEqual } from 'node:util'
import type { Locator, Page } from 'playwright-core'
import { screenshot } from '../rig/browser.ts'
import { type Editor, runCommand, startEditor } from '../rig/editor.ts'
import type { EditorOptions } from '../rig/editor-profile.ts'
import { packaged, until } from '../rig/index.ts'
import { RETRY_MS, succeeds } from '../rig/wait.ts'

const STILL_MS = 250
/** Outlasts a hover that a late redraw takes away again. */
const HOVER_MS = 1500

function centre(target: Locator): Promise<{ x: number; y: number } | undefined> {
  return target.evaluateAll(([element]) => {
    const box = element?.getBoundingClientRect()
    return box?.width ? { x: box.x + box.width / 2, y: box.y + box.height / 2 } : undefined
  })
}

/** The installed extension, as its user sees it. */
export class Workbench {
  readonly page: Page
  readonly folder: string
  readonly stop: () => Promise<void>

  private constructor({ page, folder, stop }: Editor) {
    this.page = page
    this.folder = folder
    this.stop = stop
  }

  /** Opens the Rewind container, made wide enough for a row's description. */
  static async start(options: EditorOptions): Promise<Workbench> {
    const workbench = new Workbench(await startEditor({ ...options, vsix: (await packaged()).vsix }))
    const { page } = workbench
    await page
      .locator('.activitybar')
      .getByRole('tab', { name: /^Rewind/ })
      .click()
    const { x = 0, width = 0 } = (await page.locator('.part.sidebar').boundingBox()) ?? {}
    await page.mouse.move(x + width, 400)
    await page.mouse.down()
    await page.mouse.move(480, 400)
    await page.mouse.up()
    return workbench
  }

  pane(title: string | RegExp): Locator {
    return this.page
      .locator('.part.sidebar .pane')
      .filter({ has: this.page.locator('.pane-header .title', { hasText: title }) })
  }

  get sessions(): Locator {
    return this.pane(/^(Sessions|会话)$/)
  }

  get preview(): Locator {
    return this.pane(/(Preview|预览)$/)
  }

  get quarantine(): Locator {
    return this.pane(/^(Quarantine|隔离区)$/)
  }

  /** The view starts collapsed, which leaves the room to the conversation. */
  async showQuarantine(shown = true): Promise<void> {
    const header = this.quarantine.locator('.pane-header')
    const effect = this.quarantine.locator(`.pane-header[aria-expanded="${shown}"]`)
    if (!(await effect.isVisible())) await this.click(header.locator('.title'), effect)
  }

  /** The topmost row with this text. The editor keeps rows in the order in which it drew them, so give unique text. */
  row(pane: Locator, text: string | RegExp): Locator {
    return pane.locator('.monaco-list-row').filter({ hasText: text }).first()
  }

  /** The texts of a pane's rows, from the top. */
  rows(pane: Locator): Promise<string[]> {
    return this.texts(pane.locator('.monaco-list-row'))
  }

  texts(rows: Locator): Promise<string[]> {
    return rows.evaluateAll((elements) =>
      elements
        .sort((a, b) => a.getBoundingClientRect().y - b.getBoundingClientRect().y)
        .map((element) => element.textContent ?? ''),
    )
  }

  /**
   * Clicks until `effect` shows, or with `gone` until it has left. A tree that redraws reuses its elements for other
   * rows, so this aims at a place, once the target rests there. The editor drops a click that comes as it redraws a row
   * or a toolbar, so this clicks again as a user would.
   */
  async click(target: Locator, effect: Locator, { over = target, right = false, gone = false } = {}): Promise<void> {
    const { mouse } = this.page
    const state = gone ? 'hidden' : 'visible'
    let clicked = false
    await until(`${effect} to be ${state} after a click on ${target}`, async () => {
      if (clicked && (await effect.isVisible()) !== gone) return true
      const place = await centre(over)
      if (place) await mouse.move(place.x, place.y)
      const aim = place && (await centre(target))
      if (!aim || !isDeepStrictEqual(await sleep(STILL_MS).then(() => centre(target)), aim)) return false
      await mouse.click(aim.x, aim.y, { button: right ? 'right' : 'left' })
      clicked = true
      return succeeds(effect.waitFor({ state, timeout: RETRY_MS }))
    })
  }

  /** Gives the hover with this text. A redraw cancels a hover, and only a pointer that arrives anew brings it back. */
  async hover(target: Locator, text: string): Promise<Locator> {
    const hover = this.page.locator('.monaco-hover', { hasText: text })
    await until(`the hover of ${target}`, async () => {
      await this.page.mouse.move(0, 0)
      await target.hover()
      return succeeds(sleep(HOVER_MS).then(() => hover.waitFor({ timeout: RETRY_MS })))
    })
    return hover
  }

  /** Clicks a button that shows while the pointer is over its row. */
  press(row: Locator, title: string, effect: Locator, gone = false): Promise<void> {
    return this.click(row.locator(`a.action-label[aria-label^="${title}"]`), effect, { over: row, gone })
  }

  pressInTitle(pane: Locator, title: string, effect: Locator, gone = false): Promise<void> {
    return this.press(pane.locator('.pane-header'), title, effect, gone)
  }

  async menu(row: Locator, title: string): Promise<void> {
    const item = this.page.getByRole('menuitem', { name: title })
    await this.click(row, item, { right: true })
    // A menu ignores the pointer for a moment after it opens.
    await item.hover()
    await this.page.keyboard.press('Enter')
  }

  get dialog(): Locator {
    return this.page.locator('.monaco-dialog-box')
  }

  run(label: string): Promise<void> {
    return runCommand(this.page, label)
  }

  pick(text: string | RegExp): Locator {
    return this.page.locator('.quick-input-list .monaco-list-row').filter({ hasText: text }).first()
  }

  toast(text: string | RegExp): Locator {
    return this.page.locator('.notification-toast').filter({ hasText: text })
  }

  /** A toast hides by itself after some seconds, so this looks in the list of notifications, and leaves that open. */
  async notification(text: string | RegExp): Promise<Locator> {
    const item = this.page.locator('.notifications-center .notification-list-item', { hasText: text }).first()
    await until(`the notification ${text}`, async () => {
      await this.run('Notifications: Show Notifications')
      return succeeds(item.waitFor({ timeout: RETRY_MS }))
    })
    return item
  }

  answer(button: string): Promise<void> {
    return this.dialog.getByRole('button', { name: button, exact: true }).click()
  }

  tab(text: string | RegExp): Locator {
    return this.page.locator('.tabs-container .tab').filter({ hasText: text })
  }

  /** A line of the visible editor, which is no diff; or of one side of a diff. */
  line(text: string, side?: 'original' | 'modified'): Locator {
    const editor = side ? `.monaco-diff-editor .editor.${side}` : '.editor-instance > .monaco-editor'
    return this.page.locator(`${editor} .view-line:visible`).filter({ hasText: text }).first()
  }

  /** Presses the recall button of a message, and waits for its preview. */
  async previewRecall(message: string): Promise<void> {
    await this.press(this.row(this.sessions, message), 'Recall this message', this.row(this.preview, 'Back to before'))
  }

  /** Presses Confirm, which closes the preview unless something `instead` is expected. */
  confirm(instead?: Locator): Promise<void> {
    return this.pressInTitle(this.preview, 'Confirm recall', instead ?? this.preview, !instead)
  }

  /** A view that opens late takes the focus, and the keys with it. They are then typed again. */
  async typeAtEnd(line: string, text: string): Promise<void> {
    await until(`${text} after ${line}`, async () => {
      await this.line(line).click()
      await this.page.keyboard.press('End')
      await this.page.keyboard.insertText(text)
      return succeeds(this.line(text.trim()).waitFor({ timeout: RETRY_MS }))
    })
  }

  /** Leaves the workbench as a new test expects it, with a picture of how a failed one left it. */
  async tidy(test: Mocha.Test | undefined): Promise<void> {
    if (test?.state === 'failed') await screenshot(this.page, `failed-${test.title.replace(/\W+/g, '-')}`)
    if (await this.dialog.isVisible()) await this.answer('Cancel')
    if (await this.preview.isVisible()) await this.run('DSH: Cancel preview')
    await this.showQuarantine(false)
    const tabs = this.page.locator('.tabs-container .tab')
    for (let count = await tabs.count(); count > 0; count = await tabs.count()) {
      await this.run('View: Revert and Close Editor')
      await until('the editor to close', async () => (await tabs.count()) < count)
    }
    await this.run('Notifications: Clear All Notifications')
  }
}
