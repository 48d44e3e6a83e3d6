import type { Locale, PageReport } from '../../protocol/index.ts'

/** What DSH's page last said of itself. The host can see neither the browser's language nor what the page lacks. */
export class PageState {
  /** Missing until a page has reached this host. */
  report: PageReport | undefined
  private readonly listeners: (() => void)[] = []

  get locale(): Locale {
    return this.report?.locale ?? 'en'
  }

  onLocale(listener: () => void): void {
    this.listeners.push(listener)
  }

  set(report: PageReport): void {
    const changed = report.locale !== this.locale
    this.report = report
    if (changed) for (const listener of this.listeners) listener()
  }
}
