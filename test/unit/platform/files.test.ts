import assert from 'node:assert/strict'
import { readdirSync, utimesSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { copyTree } from '../../../host-plugin/src/platform/copy.ts'
import { removeFile, removeTree } from '../../../host-plugin/src/platform/durable.ts'
import { folderIdentity } from '../../../host-plugin/src/platform/identity.ts'
import { windowsLinkType } from '../../../host-plugin/src/platform/links.ts'
import { readTexts, workspace, writeTree } from '../../rig/tree.ts'

describe('removing', () => {
  it('removes files and trees with Chinese names, read-only files among them, and minds no missing one', () => {
    const root = workspace({ '张三/项目/甲.txt': { bytes: 'a', mode: 0o444 }, '乙.txt': 'b', '留.txt': 'kept' })
    for (let round = 0; round < 2; round++) {
      removeTree(join(root, '张三'))
      removeFile(join(root, '乙.txt'))
      removeFile(join(root, '留.txt', 'below'))
    }
    assert.deepEqual(readdirSync(root), ['留.txt'])
  })

  it('refuses to remove a folder as a file', () => {
    const root = workspace({ 'folder/a': 'a' })
    assert.throws(() => removeFile(join(root, 'folder')))
    assert.deepEqual(readTexts(root), { 'folder/a': 'a' })
  })

  if (process.platform === 'linux') {
    it('follows no link out of a tree, and removes names that are not UTF-8', () => {
      const root = workspace({ 'outside/a': 'a' })
      writeTree(root, { 'tree/link': { link: '../outside' }, direct: { link: 'outside' } })
      writeFileSync(Buffer.concat([Buffer.from(join(root, 'tree/')), Buffer.of(0xd6, 0xd0)]), '')
      for (const name of ['tree', 'direct']) removeTree(join(root, name))
      assert.deepEqual([readdirSync(root), readTexts(root)], [['outside'], { 'outside/a': 'a' }])
    })
  }
})

describe('copying', () => {
  it('copies a tree between folders with Chinese names', () => {
    const root = workspace({ '张三/项目/甲.txt': 'a' })
    copyTree(join(root, '张三'), join(root, '李四/副本'))
    assert.deepEqual(readTexts(root), { '张三/项目/甲.txt': 'a', '李四/副本/项目/甲.txt': 'a' })
  })
})

describe("a folder's identity", () => {
  it('stays when the folder changes', () => {
    const root = workspace()
    const identity = folderIdentity(root)
    writeTree(root, { a: 'a' })
    utimesSync(root, new Date(), new Date(Date.now() + 60_000))
    assert.equal(folderIdentity(root), identity)
  })
})

describe('the kind of link that Windows gets', () => {
  it('is a junction for a folder on a drive, which needs no privilege, and a symlink otherwise', () => {
    assert.equal(windowsLinkType('C:\\项目\\packages\\ui\\', false), 'junction')
    assert.equal(windowsLinkType('C:\\项目\\a.txt', true), 'file')
    assert.equal(windowsLinkType('..\\ui', false), 'dir')
    assert.equal(windowsLinkType('\\\\server\\share', false), 'dir')
  })
})
