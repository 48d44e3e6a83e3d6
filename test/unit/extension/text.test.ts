import assert from 'node:assert/strict'
import * as fc from 'fast-check'
import { escapeBytes, fileName, keepLoneCr, plain, shortPath } from '../../../extension/src/ui/text.ts'

describe('text for the editor', () => {
  it('leaves no icon or link, and changes nothing that can be seen', () => {
    const pieces = fc.array(fc.constantFrom('$', '(', ')', '[', ']', '\\', 'zap', 'command:a.b'))
    const property = fc.property(pieces, (parts) => {
      const shown = plain(parts.join(''))
      assert.doesNotMatch(shown, /\$\(|\]\(/)
      assert.equal(shown.replaceAll('\u2060', ''), parts.join(''))
    })
    fc.assert(property, { seed: 1 })
  })

  it('spells out bytes so that they can be read back', () => {
    const pieces = fc.array(fc.constantFrom('\\', 'x', 'B5', '\\xB5', '\xb5', '\xc4', '\n'))
    const property = fc.property(pieces, (parts) => {
      const escaped = escapeBytes(Buffer.from(parts.join(''), 'latin1'))
      const back = escaped.replace(/\\x([0-9A-F]{2})/g, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)))
      assert.equal(back, parts.join(''))
    })
    fc.assert(property, { seed: 1 })
  })

  it('gives lone CR line ends back to a text that the editor saved, in each encoding, and leaves others', () => {
    const encodings = [
      (text: string) => Buffer.from(text),
      (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le'),
      (text: string) => Buffer.from(`\uFEFF${text}`, 'utf16le').swap16(),
    ]
    for (const encode of encodings) {
      assert.deepEqual(keepLoneCr(encode('a\r上\r'), encode('a\r\n上\nb\n')), encode('a\r上\rb\r'))
      assert.deepEqual(keepLoneCr(encode('a\r\n'), encode('b\r\n')), encode('b\r\n'))
    }
  })

  it('makes a file name that stays in its folder and that Windows takes', () => {
    assert.equal(fileName('Draft - ../..\\a:b? 修改\n\udc80...'), 'Draft - .. .. a b 修改 \uFFFD')
  })

  it('shortens a path from the front', () => {
    assert.equal(shortPath('src/login.ts'), 'src/login.ts')
    assert.equal(shortPath('packages/server/src/routes/login.ts', 20), '…/routes/login.ts')
  })
})
