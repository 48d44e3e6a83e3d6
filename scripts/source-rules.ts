import { globSync, readFileSync } from 'node:fs'
import { join, sep } from 'node:path'

const SOURCES = ['host-plugin/src/**/*.{ts,tsx}', 'extension/src/**/*.ts']

/** What the product's source must not say, because it breaks on a system that its author did not run. */
const RULES = [
  {
    pattern: /\b(process|os)\.platform\b|\{[^}]*\bplatform\b[^}]*\} (= process\b|from 'node:(os|process)')/,
    except: 'host-plugin/src/platform/',
    advice: 'Only platform/ asks which system this is. Use the exports of platform/system.ts.',
  },
  {
    pattern: /\brmSync\b/,
    advice: 'On Windows, Node 23 to 24.13 fail rmSync on paths that are not ASCII. Use removeFile or removeTree.',
  },
  {
    pattern: /\bcpSync\b/,
    except: 'host-plugin/src/platform/',
    advice: 'On Windows, cpSync garbles paths that are not ASCII. Use copyTree.',
  },
]

/** One line for each rule that a line of the source under `root` breaks. */
export function brokenSourceRules(root: string): string[] {
  return globSync(SOURCES, { cwd: root }).flatMap((file) => {
    const name = file.replaceAll(sep, '/')
    const lines = readFileSync(join(root, file), 'utf8').split('\n')
    return RULES.filter(({ except }) => !except || !name.startsWith(except)).flatMap(({ pattern, advice }) =>
      lines.flatMap((line, index) => (pattern.test(line) ? `${name}:${index + 1}: ${advice}` : [])),
    )
  })
}
