import assert from 'node:assert/strict'
import { globSync, readFileSync } from 'node:fs'
import ts from 'typescript'
import { inRoot } from '../../../scripts/paths.ts'

const text = (name: string) => readFileSync(inRoot(name), 'utf8')
const table = (name: string): Record<string, string> => JSON.parse(text(name))
const sorted = (values: Iterable<string>) => [...new Set(values)].sort()

/** The first argument of every `l10n.t`, which must be a literal for a bundle to hold it. */
function sourceStrings(): string[] {
  const found: string[] = []
  const visit = (node: ts.Node): void => {
    if (ts.isCallExpression(node) && node.expression.getText() === 'l10n.t') {
      const [first] = node.arguments
      assert.ok(first && ts.isStringLiteral(first), `Not a literal: ${node.getText()}`)
      found.push(first.text)
    }
    node.forEachChild(visit)
  }
  for (const name of globSync('extension/src/**/*.ts', { cwd: inRoot('.') })) {
    visit(ts.createSourceFile(name, text(name), ts.ScriptTarget.Latest, true))
  }
  return found
}

function assertTranslates(english: string, chinese = ''): void {
  const fixedParts = (sentence: string) => sorted(sentence.match(/\{\d\}|\]\([^)]*\)/g) ?? [])
  assert.deepEqual(fixedParts(chinese), fixedParts(english), english)
  assert.notEqual(chinese, english)
}

describe('the extension’s Chinese', () => {
  it('covers every string of the source, with the same arguments, and no other', () => {
    const bundle = table('l10n/bundle.l10n.zh-cn.json')
    assert.deepEqual(sorted(Object.keys(bundle)), sorted(sourceStrings()))
    for (const [english, chinese] of Object.entries(bundle)) assertTranslates(english, chinese)
  })

  it('covers every string of the manifest, with the same links, and no other', () => {
    const keys = sorted([...text('package.json').matchAll(/"%([\w.]+)%"/g)].map(([, key = '']) => key))
    const [english, chinese] = [table('package.nls.json'), table('package.nls.zh-cn.json')]
    assert.deepEqual(sorted(Object.keys(english)), keys)
    assert.deepEqual(sorted(Object.keys(chinese)), keys)
    for (const [key, sentence] of Object.entries(english)) assertTranslates(sentence, chinese[key])
  })

  it('leaves no title or description of the manifest out of the tables', () => {
    const contributes = JSON.stringify(JSON.parse(text('package.json')).contributes)
    const worded = contributes.matchAll(
      /"(?:title|name|contents|description|markdownDescription|altText)":"([^%"][^"]*)"/g,
    )
    assert.deepEqual(
      [...worded].map(([, words]) => words),
      ['Rewind for DSH'],
    )
  })
})
