import type { Dsh } from '../../test/rig/dsh.ts'
import type { Route } from '../../test/rig/model.ts'
import { call, edit, type Reply, read, say, shell, together, write } from '../../test/rig/replies.ts'
import type { Session } from '../../test/rig/session.ts'
import { textOf } from '../../test/rig/transcript.ts'

const LOGIN_TEST = `import assert from 'node:assert/strict'
import { test } from 'node:test'
import { route } from '../src/routes.js'

test('signing in returns to the page that asked for it', () => {
  const { location } = route({ method: 'GET', url: '/cart' })
  assert.equal(route({ method: 'POST', url: location, form: { user: 'ada' } }).location, '/cart')
})
`

const TURNS: Record<string, Reply[]> = {
  'Why does signing in always land on the home page?': [
    together(say('I will trace the redirect.'), call('checkpoint', { objective: 'trace the login redirect' })),
    together(read('README.md'), read('NOTES.md')),
    together(read('src/routes.js'), read('src/login.js')),
    together(read('src/session.js'), read('src/legacy-auth.js')),
    call('rewind'),
    say(
      '`routes.js` sends visitors to `/login` without saying where they came from, and `login.js` always goes to `/`.',
    ),
  ],
  'Fix it, so that people return to the page they wanted': [
    together(read('src/routes.js'), read('src/login.js')),
    edit('src/routes.js', "location: '/login' }", "location: '/login?next=' + pathname }"),
    edit(
      'src/login.js',
      "  return { status: 302, location: '/',",
      `  const next = new URL(request.url, 'http://localhost').searchParams.get('next') ?? ''
  const location = /^\\/\\w+$/.test(next) ? next : '/'
  return { status: 302, location,`,
    ),
    say('The login now carries a `next` parameter, and follows it only to pages of this site.'),
  ],
  'Add a test and tidy up the project': [
    write('test/login.test.js', LOGIN_TEST),
    shell('mkdir docs; mv NOTES.md docs/notes.md; rm src/legacy-auth.js', { description: 'Tidy up' }),
    shell('node --test', { description: 'Run the tests' }),
    say('I added a test, moved the notes into `docs/` and deleted the unused `legacy-auth.js`.'),
  ],
}

const ANY_OTHER_TURN = [
  shell('echo "One more message was answered." >> scratchpad.txt', { description: 'Add a line to the scratchpad' }),
  say(
    'I am a scripted model and cannot follow new instructions. I added a line to `scratchpad.txt`, so that this message ' +
      'has a change to recall. Set `DEEPSEEK_API_KEY` and start again to work with a real model.',
  ),
]

const REPORT = say(
  '`src/routes.js` redirects to `/login` and drops the wanted page; `src/login.js` always goes to `/`.',
)

/** Answers by the prompt, so that a message which is recalled and sent again plays out again. */
function demoRoute(): Route {
  const pending = new Map<string | undefined, Reply[]>()
  let usualCap: number | undefined
  return ({ kind, body, sessionId }) => {
    if (kind === 'title') return say('Fix the login redirect')
    // A request for a fold's report has a token cap of its own.
    usualCap ??= body.max_tokens
    if (kind === 'compaction' || body.max_tokens !== usualCap) return REPORT
    const fresh = body.messages.slice(body.messages.findLastIndex(({ role }) => role !== 'user') + 1).map(textOf)
    if (fresh.length > 0) {
      const known = Object.entries(TURNS).find(([prompt]) => fresh.some((text) => text.trim() === prompt))
      pending.set(sessionId, [...(known?.[1] ?? ANY_OTHER_TURN)])
    }
    return pending.get(sessionId)?.shift()
  }
}

/** Plays a short session on the sample project in `folder`, and leaves the model answering. */
export async function playDemo(dsh: Dsh, folder: string): Promise<Session> {
  dsh.model.route = demoRoute()
  const session = await dsh.createSession(folder)
  for (const prompt of Object.keys(TURNS)) await session.turn(prompt)
  return session
}
