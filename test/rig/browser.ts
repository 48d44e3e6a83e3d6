import { type BrowserContextOptions, chromium, type Page } from 'playwright-core'
import { inRoot } from '../../scripts/paths.ts'
import { findChromium } from '../../scripts/tools.ts'
import type { Session } from './session.ts'
import { PATIENCE_MS } from './wait.ts'

const LOOPBACK_ONLY = [
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
  '--disable-quic',
  '--no-first-run',
  '--no-proxy-server',
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
]

export interface Browser {
  page: Page
  /** What the page threw and did not catch. */
  errors: Error[]
  stop(): Promise<void>
}

/** A headless Chromium that reaches nothing but loopback. `options` takes such as `locale` and `colorScheme`. */
export async function startBrowser(options: BrowserContextOptions = {}): Promise<Browser> {
  const signals = { handleSIGINT: false, handleSIGTERM: false, handleSIGHUP: false }
  const browser = await chromium.launch({ executablePath: findChromium(), args: LOOPBACK_ONLY, ...signals })
  const page = await browser.newPage({
    viewport: { width: 1400, height: 900 },
    locale: 'en-US',
    permissions: ['clipboard-read', 'clipboard-write'],
    ...options,
  })
  page.setDefaultTimeout(PATIENCE_MS)
  const errors: Error[] = []
  page.on('pageerror', (error) => errors.push(error))
  return { page, errors, stop: () => browser.close() }
}

/** Loads DSH's own page on a session that has messages, and waits for its transcript. */
export async function openSession(page: Page, { dsh, id }: Session): Promise<void> {
  // The page reopens the session that its storage names, and storage needs a document of the same origin.
  await page.goto(new URL('/manifest.webmanifest', dsh.url).href)
  await page.evaluate((sessionId) => localStorage.setItem('dsh.sessions.current', JSON.stringify({ sessionId })), id)
  await page.goto(dsh.url)
  await page.locator('[data-chat-flow-key]').first().waitFor({ state: 'attached' })
}

/** Saves `test-results/<name>.png`. */
export async function screenshot(page: Page, name: string): Promise<void> {
  await page.screenshot({ path: inRoot('test-results', `${name}.png`) })
}
