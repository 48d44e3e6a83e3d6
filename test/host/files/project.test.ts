import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { existsSync } from 'node:fs'
import { DatabaseSync } from 'node:sqlite'
import { bash, readTree, scratch, useDsh } from '../../rig/index.ts'
import type { Session } from '../../rig/session.ts'
import { nth } from '../../unit/engine/desk.ts'
import { planOf, recall, summary } from './support.ts'

/** Runs a command as the user. */
const sh = ({ cwd }: Session, line: string): string => execFileSync('bash', ['-ec', line], { cwd, encoding: 'utf8' })

const COMMIT = 'git init -q; git add -A; git -c user.name=Test -c user.email=test@example.invalid commit -qm First'

describe('a recall in a real project', () => {
  const rig = useDsh({ config: { maxStoreBytes: 20 << 20, maxFileBytes: 1 << 20 } })

  for (const [command, unit] of Object.entries({
    'mkdir packages; mv lib packages/lib': 'Rename packages/lib back to lib',
    'mv lib/.git lib/.git.bak': 'Rename lib/.git.bak back to lib/.git',
  })) {
    it(`renames a nested repository back whole after ${command}, and so does its undo`, async () => {
      const session = await rig.session({ 'lib/a.txt': 'a' })
      sh(session, `cd lib; ${COMMIT}`)
      const before = session.tree()
      await session.turn('M1', bash(command))
      const moved = session.tree()
      assert.deepEqual([summary(await recall(session)), session.tree()], [[unit, 'full'], before])
      assert.match(await session.run('/rewind undo'), /Coverage: full$/)
      assert.deepEqual(session.tree(), moved)
    })
  }

  it('renames back a folder that is more than the store holds', async () => {
    const videos = Array.from({ length: 12 }, (_, n) => [`videos/${n}.mp4`, randomBytes(n < 10 ? 1e6 : 2e6)])
    const session = await rig.session(Object.fromEntries(videos))
    const before = sh(session, 'ls -i videos')
    await session.turn('M1', bash('mv videos media'))
    assert.deepEqual(summary(await recall(session)), ['Rename media back to videos', 'full'])
    assert.deepEqual([sh(session, 'ls -i videos'), sh(session, 'ls')], [before, 'videos\n'])
  })

  describe('with a SQLite database in WAL mode', () => {
    /** It ends without closing, as a killed app does, and so leaves its `-wal`. */
    const sql = (text: string): string =>
      `node --no-warnings -e "new (require('node:sqlite').DatabaseSync)('app.db').exec('${text}'); process.kill(process.pid, 9)" || true`

    function rowsIn(session: Session): string {
      const copy = scratch()
      sh(session, `cp app.db* '${copy}'`)
      const database = new DatabaseSync(`${copy}/app.db`)
      const answers = ['pragma integrity_check', 'select * from users'].map((query) => database.prepare(query).all())
      database.close()
      return answers
        .flat()
        .map((row) => Object.values(row).map(String).join(':'))
        .join(' ')
    }

    async function migrated(): Promise<Session> {
      const session = await rig.session({ 'app.js': 'first' })
      sh(
        session,
        `(${sql('pragma journal_mode=wal; create table users(id); insert into users values(1)')}) 2>/dev/null`,
      )
      await session.turn(
        'M1',
        bash(`printf agent > app.js; ${sql('pragma wal_checkpoint(truncate); alter table users add mail')}`),
      )
      assert.equal(rowsIn(session), 'ok 1:null')
      return session
    }

    it('restores its files together', async () => {
      const session = await migrated()
      assert.deepEqual(summary(await recall(session)), [
        'Database app.db: all its files go back together',
        'app.js restore',
        'full',
      ])
      assert.equal(rowsIn(session), 'ok 1')
      await session.run('/rewind undo')
      assert.equal(rowsIn(session), 'ok 1:null')
    })

    it("leaves it whole while the user's app has it open, and once that has written to it, unless it is ticked", async () => {
      const session = await migrated()
      const app = new DatabaseSync(session.path('app.db'))
      const { id, tickable, ...unit } = nth((await planOf(session, 1, { exact: true })).units)
      assert.deepEqual([unit.ticked, tickable, 'left' in unit && unit.left], [false, false, 'open'])
      app.exec('insert into users values(2, 3)')
      app.close()

      assert.match(await session.run('/rewind 1'), /Database app\.db stays: something else.*Coverage: partial/s)
      assert.equal(rowsIn(session), 'ok 1:null 2:3')
      assert.match((await session.turn('M2')).raw, /Database app\.db stays/)
      await session.run('/rewind undo')
      assert.equal((await recall(session, 1, { tick: [id] })).coverage.verdict, 'full')
      assert.equal(rowsIn(session), 'ok 1')
    })
  })

  it('gives build output its old time, so that make builds what the user changed', async () => {
    const Makefile = 'app: v.out\n\tcp v.out app\nv.out: v.c\n\tcp v.c v.out\n'
    const session = await rig.session({ Makefile, 'v.c': 'first', '.gitignore': 'app\n*.out\n' })
    sh(session, `${COMMIT}; touch -d '2 minutes ago' v.c; make; touch -d '1 minute ago' v.out app`)
    session.write({ 'v.c': 'mine' })
    await session.turn('M1', bash('make'))
    const plan = await recall(session)
    assert.deepEqual(
      [summary(plan), plan.rows.map(({ ignored }) => ignored)],
      [
        ['app restore', 'v.out restore', 'full'],
        [true, true],
      ],
    )
    assert.equal(sh(session, 'cat app; make -s; cat app'), 'firstmine')
  })

  describe('with dependencies', () => {
    const NPM = 'npm --offline --no-audit --no-fund --install-links --cache node_modules/.cache --loglevel=error'
    const library = (name: string) => ({
      [`libraries/${name}/package.json`]: JSON.stringify({ name, version: '1.0.0' }),
      [`libraries/${name}/index.js`]: `module.exports = '${name}'`,
    })

    it('says npm install, to the user and the model, when the lockfile goes back and node_modules cannot', async () => {
      const session = await rig.session({ 'package.json': '{}', ...library('ms'), ...library('dayjs') })
      sh(session, `${NPM} install ./libraries/ms`)
      await session.turn('M1', bash(`${NPM} uninstall ms; ${NPM} install ./libraries/dayjs`))
      const plan = await recall(session)
      const advice = 'node_modules no longer matches the files that describe it. Run `npm install`.'
      assert.deepEqual(summary(plan), [advice, 'package-lock.json restore', 'package.json restore', 'partial unit'])
      assert.deepEqual([nth(plan.units).command, plan.notes], [{ text: 'npm install', cwd: session.cwd }, []])
      // Nothing was installed meanwhile, so the folder matches again.
      assert.match(await session.run('/rewind plan undo'), /Coverage: full$/)
      assert.ok((await session.turn('M2')).raw.includes(advice))
      assert.equal(sh(session, `${NPM} install >/dev/null; node -p "require('ms')"`), 'ms\n')
      assert.match(await session.run('/rewind plan undo'), /npm install.*Coverage: partial/s)
    })

    it('says nothing where only a script of package.json changed', async () => {
      const session = await rig.session({ 'package.json': '{}', 'node_modules/ms/index.js': '' })
      await session.turn('M1', bash(`echo '{"scripts":{}}' > package.json; mkdir node_modules/.vite`))
      assert.deepEqual(summary(await recall(session)), ['package.json restore', 'full'])
    })

    it('says that a deleted environment is gone, and how to make it again', async () => {
      const session = await rig.session({ '.venv/pyvenv.cfg': '', '.venv/lib/a.py': '', 'uv.lock': '' })
      await session.turn('M1', bash('rm -rf .venv'))
      const plan = await recall(session)
      const advice = '.venv was deleted, and dependencies are not stored. Run `uv sync`.'
      assert.deepEqual(
        [summary(plan), plan.notes, existsSync(session.path('.venv'))],
        [[advice, 'partial unit'], [], false],
      )
    })
  })

  it('refuses the files, with the cause, once the user has renamed the project', async () => {
    const session = await rig.session({ 'a.txt': 'a0' })
    await session.turn('M1', bash('rm a.txt'))
    sh(session, `mv "$PWD" "$PWD-renamed"`)
    assert.match(await session.refusal('/rewind 1'), /^WORKSPACE_MOVED: The folder .* was renamed/)
    assert.deepEqual([existsSync(session.cwd), readTree(`${session.cwd}-renamed`)], [false, {}])
    await session.run('/rewind 1 --chat-only')
  })
})
