import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { renameSync, rmSync } from 'node:fs'
import { type Desk, useDesks } from '../desk.ts'
import { openFor, recordsOf } from './support.ts'

const IDENTITY = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false']
const git = (desk: Desk, ...args: string[]) =>
  execFileSync('git', [...IDENTITY, ...args], { cwd: desk.cwd, stdio: 'ignore' })
const commit = (desk: Desk) => git(desk, '-C', 'lib', 'commit', '--allow-empty', '-m', 'A commit')

/** Each recorded change of a repository, as the index of its message and its doubt. */
function recorded(desk: Desk): string[] {
  return recordsOf(desk).flatMap(({ anchor, repositories = [] }) =>
    repositories.map(({ doubt }) => `${desk.agent.messages.findIndex(({ key }) => key === anchor)} ${doubt ?? 'sure'}`),
  )
}

describe("whose a repository's change is", () => {
  const open = useDesks()

  async function withRepository(): Promise<Desk> {
    const desk = await open({ 'lib/a.txt': 'a' })
    git(desk, 'init', 'lib')
    commit(desk)
    await desk.agent.shell({})
    return desk
  }

  it("is sure only in a command that runs git to write, and the user's between commands", async () => {
    const desk = await withRepository()
    for (const text of ['git commit', 'npm test', 'git status && npm test']) {
      const close = await openFor(desk, text)
      commit(desk)
      await close()
      commit(desk)
    }
    assert.deepEqual(recorded(desk), ['0 sure', '0 background', '0 background'])
  })

  const changes = {
    removed: (desk: Desk) => rmSync(desk.path('lib/.git'), { recursive: true }),
    moved: (desk: Desk) => renameSync(desk.path('lib'), desk.path('library')),
    made: (desk: Desk) => git(desk, 'init', 'new'),
  }
  for (const [name, change] of Object.entries(changes)) {
    for (const hasJob of [false, true]) {
      it(`is the command's that ${name} it, though the next starts at once${hasJob ? ' and a job runs' : ''}`, async () => {
        const desk = await withRepository()
        await (await openFor(desk, 'npm run dev'))(hasJob)
        await desk.agent.send()
        const close = await openFor(desk, './script')
        change(desk)
        const closing = close()
        await (await openFor(desk, 'true'))()
        await closing
        assert.deepEqual(recorded(desk), ['1 sure'])
      })
    }
  }

  it("is an edit tool's that writes its config", async () => {
    const desk = await withRepository()
    await desk.agent.edit('lib/.git/config', `${desk.read('lib/.git/config')}[alias]\n\tco = checkout\n`)
    await desk.engine.settle(desk.agent.ref.id)
    assert.deepEqual([recorded(desk), recordsOf(desk).flatMap((record) => record.changes)], [['0 sure'], []])
  })
})
