import assert from 'node:assert/strict'
import { isDeepStrictEqual } from 'node:util'
import type { BrowserContextOptions, Locator, Page } from 'playwright-core'
import { type Browser, openSession, startBrowser } from '../rig/browser.ts'
import { type Session, say, until } from '../rig/index.ts'
import { PATIENCE_MS } from '../rig/wait.ts'

/** Markup, Markdown and a format string, none of which may take effect. */
export const HOSTILE = '<img src=x onerror="window.pwned=1"> **b** ![i](/i.png) {0} $& </style>'
/** As hostile as every file system allows. */
export const HOSTILE_NAME =
  process.platform === 'win32' ? '&lt;b&gt; {0} $& 名字.txt' : '<img src=x onerror="window.pwned=1"> {0} $& 名字.txt'

/** Waits for `read` to give `expected`, and shows the difference if it never does. */
export async function eventually<T>(read: () => T | Promise<T>, expected: T): Promise<void> {
  let last: T | undefined
  await until('the page', async () => {
    last = await read()
    return isDeepStrictEqual(last, expected)
  }).catch((error: unknown) => {
    assert.deepEqual(last, expected)
    throw error
  })
}

/** Waits for each part to show there. A row of a list has no text until the browser has drawn it. */
export function says(place: Locator, ...parts: string[]): Promise<void> {
  return eventually(() => place.innerText().then((text) => parts.filter((part) => !text.includes(part))), [])
}

/** Whether a click at its middle would reach it, with no scrolling. */
export function inView(locator: Locator): Promise<boolean> {
  return locator.evaluate((element) => {
    const { x, y, width, height } = element.getBoundingClientRect()
    return element.contains(document.elementFromPoint(x + width / 2, y + height / 2))
  })
}

/** Plays turns in which `M1` is answered by `A1`, and so on. */
export async function chat(session: Session, ...numbers: (number | string)[]): Promise<void> {
  for (const number of numbers) await session.turn(`M${number}`, say(`A${number}`))
}

/** DSH's page as its user sees it. */
export class Tab {
  private browser!: Browser
  /** What Rewind wrote to the console. */
  warnings: string[] = []

  private own: Page | undefined

  get page(): Page {
    return this.own ?? this.browser.page
  }

  /** A second window of the same browser, on the same session. The caller closes its page. */
  async beside(): Promise<Tab> {
    const other = new Tab()
    const opened = this.page.waitForEvent('popup')
    await this.page.evaluate(() => void open(location.href, '_blank', 'noopener'))
    other.own = await opened
    other.own.setDefaultTimeout(PATIENCE_MS)
    // It reads the stored draft as it loads, so it must have loaded before anything is recalled.
    await other.button('Recall this message').first().waitFor()
    return other
  }

  get dialog(): Locator {
    return this.page.locator('[role="dialog"]').last()
  }

  get composer(): Locator {
    return this.page.locator('[data-composer-seat] textarea')
  }

  get result(): Locator {
    return this.page.locator('.rewind-result')
  }

  /** Call it in a `describe`. A test fails if the page threw, ran a user's markup, or Rewind reported a fault. */
  static use(options: BrowserContextOptions = {}): Tab {
    const tab = new Tab()
    before(async () => {
      tab.browser = await startBrowser(options)
      tab.page.on('console', (message) => {
        if (/dsh-rewind|slot entry crashed/.test(message.text())) tab.warnings.push(message.text())
      })
    })
    afterEach(async function () {
      const pwned = await tab.page.evaluate(() => 'pwned' in window)
      const faults = [...tab.browser.errors.splice(0), ...tab.warnings.splice(0), ...(pwned ? ['markup ran'] : [])]
      if (this.currentTest?.state === 'failed') console.error(faults, await tab.page.locator('body').innerText())
      else if (faults.length > 0) (this.test as Mocha.Hook).error(new Error(faults.join('\n')))
      await tab.page.goto('about:blank')
      await tab.page.unrouteAll({ behavior: 'ignoreErrors' })
    })
    after(() => tab.browser?.stop())
    return tab
  }

  open(session: Session): Promise<void> {
    return openSession(this.page, session)
  }

  rows(...kinds: string[]): Locator {
    const any = kinds.map((kind) => `[data-chat-flow-kind="${kind}"]`).join(',')
    return this.page.locator(any || '[data-chat-flow-key]').filter({ visible: true })
  }

  /** Waits until these are the messages and folds on the page, each by its first line. */
  shows(...expected: string[]): Promise<void> {
    const said = this.rows('user', 'steering', 'assistant-step', 'dsh-rewind-fold')
    return eventually(async () => (await said.allInnerTexts()).map((text) => text.split('\n')[0]), expected)
  }

  transcriptText(): Promise<string> {
    return this.page.locator('[data-chat-flow]').innerText()
  }

  /** Presses the recall button of a message, and waits for the preview. */
  async preview(message: string, label = 'Recall this message'): Promise<void> {
    await this.rows('user', 'steering').filter({ hasText: message }).getByRole('button', { name: label }).click()
    await this.planned()
  }

  async planned(): Promise<void> {
    await this.dialog.locator('[aria-busy="false"]').waitFor()
  }

  /** Presses a dialog's button once its plan has come, and waits for the dialog to go. */
  async confirm(name: string): Promise<void> {
    await this.planned()
    await this.dialog.locator(`button:text-is("${name}")`).click()
    await this.page.locator('.rewind-dialog').waitFor({ state: 'detached' })
  }

  button(name: string): Locator {
    return this.page.getByRole('button', { name, exact: true })
  }

  async type(line: string): Promise<void> {
    await this.composer.pressSequentially(line)
    await this.composer.press('Enter')
  }

  images(count: number): Promise<void> {
    return eventually(() => this.page.locator('[data-composer-seat] img').count(), count)
  }

  /** Opens or closes the row of a list that has this name. */
  toggle(name: string): Promise<void> {
    return this.page
      .locator('button.rewind-label', { has: this.page.getByText(name, { exact: true }) })
      .last()
      .click()
  }

  /** Waits until the dialog's list has these rows, each as one line. */
  lists(...expected: string[]): Promise<void> {
    const labels = this.dialog.locator('.rewind-label')
    return eventually(
      async () => (await labels.allInnerTexts()).map((text) => text.trim().replace(/\n+/g, ' ')),
      expected,
    )
  }

  /** Runs `look` in a window of another size. */
  async resized(width: number, height: number, look: () => Promise<void>): Promise<void> {
    const size = this.page.viewportSize() ?? assert.fail('The page has no size.')
    await this.page.setViewportSize({ width, height })
    // DSH slides its sidebar away in a narrow window.
    await this.page.evaluate(async () => {
      for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame)
      await Promise.allSettled(
        document.getAnimations().flatMap((each) => (each instanceof CSSTransition ? each.finished : [])),
      )
    })
    await look().finally(() => this.page.setViewportSize(size))
  }

  drafts(text: string): Promise<void> {
    return eventually(() => this.composer.inputValue(), text)
  }
}
