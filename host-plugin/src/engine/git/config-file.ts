// Git and the editors write to a repository's config all the time, so it is merged setting by setting.

interface Line {
  /** The header of its section, as written. */
  readonly section: string
  /** `<section>\n<name>` if the line sets a value. */
  readonly key?: string
  readonly isHeader?: boolean
  readonly text: string
}

function parse(bytes: Buffer): Line[] {
  let section = ''
  // A backslash at the end of a line continues the value on the next.
  const texts = bytes.toString('latin1').match(/(?:\\\r?\n|\\.|[^\n])*\n|.+$/gs) ?? []
  return texts.map((each) => {
    const text = each.endsWith('\n') ? each : `${each}\n`
    const isHeader = /^\s*\[/.test(text)
    if (isHeader) section = text.trim()
    const name = /^\s*([a-z][\w-]*)/i.exec(text)?.[1]
    return { section, isHeader, text, key: name && `${section}\n${name.toLowerCase()}` }
  })
}

function settingOf(lines: readonly Line[], key: string): string {
  return lines.flatMap((line) => (line.key === key ? line.text.trim() : [])).join('\n')
}

/** `now` with the settings changed as they were between `from` and `to`. `clashes` says that one had a third value. */
export function mergeConfig(now: Buffer, from: Buffer, to: Buffer): { bytes: Buffer; clashes: boolean } {
  let lines = parse(now)
  const [base, wanted] = [parse(from), parse(to)]
  let clashes = false
  for (const { key, section } of [...wanted, ...base]) {
    if (!key) continue
    const [present, old, goal] = [lines, base, wanted].map((each) => settingOf(each, key))
    if (old === goal || present === goal) continue
    clashes ||= present !== old
    if (!lines.some((line) => line.section === section)) lines.push({ section, isHeader: true, text: `${section}\n` })
    const first = lines.findIndex((line) => line.key === key)
    const at = first >= 0 ? first : lines.findLastIndex((line) => line.section === section) + 1
    lines = lines.filter((line) => line.key !== key)
    lines.splice(at, 0, ...wanted.filter((line) => line.key === key))
  }
  const has = (list: readonly Line[], section: string): boolean => list.some((line) => line.section === section)
  const settings = lines.filter((line) => !line.isHeader)
  const isSpare = ({ section }: Line): boolean => has(base, section) && !has(wanted, section) && !has(settings, section)
  const text = lines.flatMap((line) => (isSpare(line) ? [] : line.text)).join('')
  return { bytes: Buffer.from(text, 'latin1'), clashes }
}
