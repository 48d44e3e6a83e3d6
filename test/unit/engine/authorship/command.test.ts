import assert from 'node:assert/strict'
import { homedir } from 'node:os'
import { join, relative } from 'node:path'
import { CommandPaths } from '../../../../host-plugin/src/engine/authorship/command.ts'
import { realPath } from '../../../../host-plugin/src/platform/real-path.ts'
import { workspace } from '../../../rig/tree.ts'

describe('the paths that a command names', () => {
  let cwd: string
  before(() => {
    cwd = workspace({ 'lib/a.js': '', 'lib/b.js': '', 'lib/c.txt': '' })
  })

  function read(text: string, isPowerShell = false): CommandPaths {
    const paths = new CommandPaths()
    paths.add({ text, cwd, isPowerShell })
    return paths
  }

  /** Each path, after `>` if it is a target and `>>>` if it is written again and again. */
  function marked({ named, targets, repeated }: CommandPaths): string[] {
    const mark = (path: string) => (repeated.has(path) ? '>>>' : targets.has(path) ? '>' : '')
    return [...named].map((path) => mark(path) + relative(cwd, path).replaceAll('\\', '/')).sort()
  }

  const cases: Record<string, string[]> = {
    'rm -f a "b c" 中文.txt': ['a', 'b c', '中文.txt'],
    'echo x > a 2>> b; echo y &> c 2>&1 > /dev/null': ['>a', '>b', '>c'],
    'cat a | grep b | tee -a c': ['>c'],
    'sort < in --output=out': ['out'],
    'cd lib && rm a; cd ..; rm b': ['b', 'lib/a'],
    '(cd lib; rm a); rm b': ['b', 'lib/a'],
    'cd "$WHERE"; rm a': [],
    'rm $FILE "${DIR}/a" $PWD/b': ['b'],
    'rm lib/*.js': ['lib/a.js', 'lib/b.js'],
    'cp lib/a.js ../there': ['../there', '../there/a.js', 'lib/a.js'],
    'sudo X=1 rm a # rm b\nrm \\\n c': ['a', 'c'],
    "cat > a <<'END'\nrm b; it's > c\nEND\nrm d": ['>a', 'd'],
    'bash -lc "cd lib; echo x > a"': ['>lib/a'],
    'echo > a; while true; do date >> b; sleep 1; done; echo > c': ['>>>b', '>a', '>c'],
    'for i in 1 2; do echo $i >> a; done': ['>a'],
    'rm ${': [],
  }
  for (const [text, expected] of Object.entries(cases))
    it(`in ${JSON.stringify(text)}`, () => assert.deepEqual(marked(read(text)), expected))

  it('are surely written only where the command says so', () => {
    const sure = 'rm a; cp r1 b; sed -E -i.bak -f c d; curl -o e; dd if=r2 of=f; prettier --write g; sort r3 > h'
    const { written } = read(`${sure}; sed -n 1p r4; python x.py r5; sqlite3 r6; unzip r7`)
    assert.deepEqual([...written].map((path) => relative(cwd, path)).sort(), ['a', 'b', join('b', 'r1'), ...'cdefgh'])
  })

  if (process.platform === 'linux') {
    it('include files in /dev/shm, and no device', () => {
      assert.deepEqual([...read('echo > /dev/shm/no-such 2> /dev/stderr').targets], [realPath('/dev/shm/no-such')])
    })
  }

  it('follow ~ and $HOME', () => {
    const expected = ['no-such-1', 'no-such-2'].map((name) => realPath(join(homedir(), name)))
    assert.deepEqual([...read('rm ~/no-such-1 "$HOME/no-such-2"').named], expected)
  })

  it("keep PowerShell's backslashes", () => {
    assert.deepEqual(marked(read('Set-Content -Path lib\\new.txt; Get-Content b', true)), ['lib/new.txt'])
  })

  it('are bounded in a command of any length', () => {
    const { named } = read(`rm ${Array.from({ length: 200_000 }, (_, i) => `f${i}`).join(' ')}`)
    assert.ok(named.size > 50 && named.size <= 200, `${named.size}`)
  })
})
