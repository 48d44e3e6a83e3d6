import assert from 'node:assert/strict'
import { appendFileSync, existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { readTexts, readTree, workspace } from '../../../rig/tree.ts'
import { sha256, useDesks } from '../desk.ts'
import { openFor, outline, sh } from './support.ts'

if (process.platform === 'linux') {
  describe('a file that a command names', () => {
    const open = useDesks()
    const actions = (view: Parameters<typeof outline>[0]) => outline(view).map((row) => row.replace(/^\S+ /, ''))

    it('is restored outside the workspace, through a symlink, and in folders that the command made', async () => {
      const outside = workspace({ 'a.conf': 'a0', 'gone.conf': 'g0', 'linked.conf': 'l0' })
      const desk = await open({ door: { link: join(outside, 'linked.conf') }, 'b.txt': 'b' })
      const before = readTree(outside)
      await sh(desk, `echo l1 > door; cp b.txt ${outside}; cd ${outside}; sed -i s/0/1/ a.conf; rm gone.conf`)
      await sh(desk, `mkdir -p ${outside}/new/deep && echo n > ${outside}/new/deep/n.conf`)
      const after = readTree(outside)
      assert.equal((await desk.agent.recall()).coverage.verdict, 'full')
      assert.deepEqual(readTree(outside), before)
      await desk.agent.undo()
      assert.deepEqual(readTree(outside), after)
    })

    it('is not stored if it stays as it was, or is a credential, whose change is a gap', async () => {
      const outside = workspace({ 'read.txt': 'only read', '.ssh/config': 'secret', '.netrc': 'password' })
      const desk = await open()
      await sh(desk, `cd ${outside}; sort read.txt; sed -i s/secret/other/ .ssh/config; echo more >> .netrc`)
      assert.deepEqual(actions(await desk.agent.plan()), ['gap (left)', 'gap (left)', 'none'])
      await desk.restart()
      for (const text of ['only read', 'secret', 'other', 'password'])
        assert.throws(() => desk.engine.content(desk.agent.ref, sha256(text), true), { code: 'NO_SUCH_FILE' })
    })

    it("is uncertain where it only grew and was no target, as someone's log does", async () => {
      const log = join(workspace({ 'server.log': '1\n' }), 'server.log')
      const desk = await open()
      await sh(desk, `tail ${log}`, () => appendFileSync(log, '2\n'))
      assert.deepEqual(outline(await desk.agent.plan()), ['full'])
      await sh(desk, `sort ${log}`, () => appendFileSync(log, '3\n'))
      assert.deepEqual(actions(await desk.agent.plan()), ['uncertain (left)', 'partial'])
    })

    it('is uncertain outside the workspace where the command may only have read it', async () => {
      const outside = workspace({ 'status.json': 'one', 'source.txt': 'one' })
      const desk = await open()
      const rewrite = () => {
        for (const name of ['status.json', 'source.txt', 'new.pid']) writeFileSync(join(outside, name), 'two')
      }
      await sh(desk, `cd ${outside}; true status.json new.pid; cp source.txt ${desk.cwd}`, rewrite)
      assert.deepEqual(actions(await desk.agent.recall()).sort(), [
        'partial',
        'remove',
        ...Array(3).fill('uncertain (left)'),
      ])
      assert.deepEqual(Object.values(readTexts(outside)), ['two', 'two', 'two'])
    })

    it('is not stored past the bound for one command, and can still be taken away', async () => {
      const file = join(workspace(), 'image.iso')
      const desk = await open({}, { maxFileBytes: 1 << 26 })
      await sh(desk, `head -c 20000000 /dev/urandom > ${file}`)
      assert.ok(desk.engine.usage().storeBytes < 1e6)
      assert.deepEqual(actions(await desk.agent.recall()), ['remove', 'full'])
      assert.ok(!existsSync(file))
    })

    it('is a gap if it is a folder that the command removed outside, or too large', async () => {
      const outside = workspace({ 'folder/a.txt': 'a', 'large.bin': Buffer.alloc(2000) })
      const desk = await open({}, { maxFileBytes: 1000 })
      await sh(desk, `rm -r ${outside}/folder ${outside}/large.bin`)
      assert.deepEqual(actions(await desk.agent.plan()), ['gap (left)', 'gap (left)', 'none'])
    })

    it("counts once where a script's edit tool writes it in the same window", async () => {
      const desk = await open({ 'node_modules/p/index.js': '0\n' })
      await sh(desk, 'echo 1 >> node_modules/p/index.js', () => desk.agent.edit('node_modules/p/index.js', '0\n1\n2\n'))
      assert.deepEqual(outline(await desk.agent.recall()), ['node_modules/p/index.js restore', 'full'])
      assert.deepEqual(desk.texts(), { 'node_modules/p/index.js': '0\n' })
    })

    it('is uncertain where a job says that it changes it, and does so after its call', async () => {
      const [desk, outside] = [await open(), workspace({ 'a.conf': 'a0' })]
      await (await openFor(desk, `make; sed -i s/0/1/ ${outside}/a.conf`))(true)
      writeFileSync(join(outside, 'a.conf'), 'a1')
      await desk.engine.jobsEnded(desk.agent.ref.id)
      assert.deepEqual(actions(await desk.agent.plan()), ['uncertain (left)', 'partial'])
    })

    it('is watched for as long as the job that writes to it runs', async () => {
      const [desk, outside] = [await open(), workspace()]
      await (await openFor(desk, `serve > ${outside}/dev.log`))(true)
      appendFileSync(join(outside, 'dev.log'), 'listening\n')
      await desk.engine.jobsEnded(desk.agent.ref.id)
      assert.deepEqual(actions(await desk.agent.recall()), ['remove', 'full'])
      assert.deepEqual(readTexts(outside), {})
    })
  })
}
