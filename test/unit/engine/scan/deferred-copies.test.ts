import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { afterEach, describe, it } from 'mocha'
import { namesIn } from '../../../../host-plugin/src/platform/io.ts'
import { type Tree, workspace, writeTree } from '../../../rig/tree.ts'
import { GIT_ENV } from '../git/shell.ts'
import { closeAll, manyFiles, open } from '../open.ts'
import { later, type Rig, stall, touchedBy } from '../store-rig.ts'

/** Long names make an index that is large enough to be worth asking git. */
const FOLDER = 'd'.repeat(200)
const COUNT = 400
const env = { ...process.env, ...GIT_ENV }

function repository(tree: Tree, ...commands: string[][]): Rig {
  const cwd = workspace({ ...manyFiles(FOLDER, COUNT), ...tree })
  stall(20)
  for (const args of [['init', '-q'], ...commands]) execFileSync('git', args, { cwd, env, stdio: 'pipe' })
  return open(cwd)
}

/** Gives the files that the first scan read. The copying has not begun when it resolves. */
async function firstScan(rig: Rig): Promise<string[]> {
  const opened = await touchedBy(rig, 'openSync', () => later(1000, () => rig.baseline.refresh()))
  return opened.filter((name) => !name.startsWith('.git/'))
}

const ADD = ['add', '-A']
const COMMIT = ['commit', '-qm', 'a']

describe('the first scan of a git repository', function () {
  this.timeout(60_000)
  afterEach(closeAll)
  if (process.platform === 'win32') return

  for (const [objects, commands] of Object.entries({ loose: [ADD], packed: [ADD, COMMIT, ['repack', '-adq']] })) {
    it(`reads no clean file, yet has each one's bytes after all is deleted with its ${objects} objects`, async () => {
      const rig = repository({}, ...commands)
      assert.deepEqual(await firstScan(rig), [])
      for (const name of [FOLDER, '.git']) fs.rmSync(rig.at(name), { recursive: true })
      const removed = Object.entries(manyFiles(FOLDER, COUNT)).map(([name, text]) => `${name}: ${text} > absent`)
      assert.deepEqual(await rig.changes(), [...removed, `${FOLDER}: folder > absent`].sort())
    })
  }

  it('proves the files of deep folders too, though it makes their entries only later', async () => {
    const tree = { '.gitattributes': '*.crlf text\n', 'a/b/c/x.crlf': '1\r\n', 'a/b/c/clean': '1', 'a/b/d/clean': '1' }
    const rig = repository({ ...tree, 'a/b/d/.netrc': 'secret' }, ADD)
    writeTree(rig.root, { 'a/b/e/untracked': '1' })
    assert.deepEqual(await firstScan(rig), ['a/b/c/x.crlf', 'a/b/e/untracked'])
    fs.rmSync(rig.at('a'), { recursive: true })
    assert.deepEqual(
      (await rig.changes()).filter((line) => !line.includes('folder')),
      ['c/clean: 1', 'c/x.crlf: 1\r\n', 'd/.netrc: credential', 'd/clean: 1', 'e/untracked: 1'].map(
        (each) => `a/b/${each} > absent`,
      ),
    )
  })

  it('reads first each file whose blob may not be its bytes', async () => {
    const attributes = '*.crlf text\n*.rot filter=rot\n'
    const tree = {
      '.gitattributes': attributes,
      'a.crlf': '1\r\n',
      'a.rot': 'abc',
      assumed: '1',
      dirty: '1',
      clean: '1',
    }
    const rot = ['config', 'filter.rot.clean', 'tr a-z b-za']
    const rig = repository(tree, rot, ADD, ['update-index', '--assume-unchanged', 'assumed'])
    const { atime, mtime } = fs.statSync(rig.at('dirty'))
    writeTree(rig.root, { dirty: '2', untracked: '1' })
    fs.utimesSync(rig.at('dirty'), atime, mtime)
    assert.deepEqual(await firstScan(rig), ['a.crlf', 'a.rot', 'assumed', 'dirty', 'untracked'])
    writeTree(rig.root, { 'a.crlf': 'x', 'a.rot': 'x', dirty: 'x', clean: 'x' })
    assert.deepEqual(await rig.changes(), ['a.crlf: 1\r\n > x', 'a.rot: abc > x', 'clean: 1 > x', 'dirty: 2 > x'])
  })

  it('copies the rest in the background, reports nothing of it, and lets go of the objects', async () => {
    const rig = repository({ a: '1', b: '1', '.aws/credentials': 'secret' }, ADD)
    await firstScan(rig)
    assert.equal(namesIn(rig.content.layout.gitObjects).length, 1)
    writeTree(rig.root, { a: '2' })
    await rig.baseline.copied
    assert.deepEqual(namesIn(rig.content.layout.gitObjects), [])
    writeTree(rig.root, { b: '2', '.aws/credentials': 'another' })
    assert.deepEqual(await rig.changes(), ['.aws/credentials: credential > credential', 'a: 1 > 2', 'b: 1 > 2'])
  })

  it('reports a change from an unseen state when git cannot give the bytes', async () => {
    const rig = repository({ a: '1' }, ADD)
    await firstScan(rig)
    fs.rmSync(rig.content.layout.gitObjects, { recursive: true })
    writeTree(rig.root, { a: '2' })
    assert.deepEqual(await rig.changes(), ['a: not-seen > 2'])
  })

  it('copies everything itself when git fails, and reports nothing of it', async () => {
    const rig = repository({ a: '1' }, ADD)
    fs.appendFileSync(rig.at('.git/config'), '[broken')
    assert.equal((await firstScan(rig)).length, COUNT + 1)
    writeTree(rig.root, { a: '2' })
    assert.deepEqual(await rig.changes(), ['a: 1 > 2'])
  })

  it('reads first a file whose blob is missing', async () => {
    const rig = repository({ a: '1' }, ADD)
    const id = execFileSync('git', ['rev-parse', ':a'], { cwd: rig.root, env, encoding: 'utf8' }).trim()
    fs.rmSync(rig.at(`.git/objects/${id.slice(0, 2)}/${id.slice(2)}`))
    assert.deepEqual(await firstScan(rig), ['a'])
  })

  it('copies everything itself when the index is damaged', async () => {
    const rig = repository({}, ADD)
    fs.writeFileSync(rig.at('.git/index'), Buffer.alloc(200_000))
    assert.equal((await firstScan(rig)).length, COUNT)
  })
})
