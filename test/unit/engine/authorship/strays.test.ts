import assert from 'node:assert/strict'
import { markStrays, readPs } from '../../../../host-plugin/src/platform/strays.ts'

const DSH = 100

describe("the processes that commands left running, from macOS's ps", () => {
  const straysIn = (...lines: string[]) =>
    markStrays(readPs(['    1     0     1 ??  3-01:00:00 /sbin/launchd', ...lines].join('\n'), DSH), DSH)
      .filter(({ isStray }) => isStray)
      .map(({ pid, agentId, age }) => [pid, agentId, age])

  it("are those with an agent's id, but for a job's", () => {
    const strays = straysIn(
      '  200   100   200 ??       00:09 /bin/bash -c npm run dev',
      '  201   200   200 ??       00:09 node server.js HOME=/Users/me DSH_SESSION_ID=s1 A=1',
      '  301     1   300 ??    01:02:03 node left.js DSH_SESSION_ID=s1',
    )
    assert.deepEqual(strays, [[301, 's1', 3723]])
  })

  it("are Apple's programs in a group that has lost its leader, or below DSH's shell, whose environment is hidden", () => {
    const strays = straysIn(
      '  301     1   300 ??       00:02 /bin/bash -c (sleep 5; write) &',
      '  302   301   300 ??       00:02 sleep 5',
      '  400   100   400 ttys003  10:00 /bin/bash --norc',
      '  401   400   401 ttys003  00:01 sleep 5',
      '  500     1   500 ??       00:01 /usr/sbin/cfprefsd agent',
      '  601     1   600 ??       00:01 /Applications/Editor.app/Contents/MacOS/helper HOME=/Users/me',
      '  701     1   700 ttys001  00:01 sleep 9',
    )
    assert.deepEqual(strays, [
      [301, undefined, 2],
      [302, undefined, 2],
      [401, undefined, 1],
    ])
  })
})
