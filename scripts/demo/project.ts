import { join } from 'node:path'
import { scratch } from '../../test/rig/lifetime.ts'
import { writeTree } from '../../test/rig/tree.ts'

/** A small shop whose login forgets where the visitor was going. */
const FILES = {
  'README.md': `# Corner shop

A tiny storefront. Visitors browse freely, and sign in to see their cart and their orders.

Run the tests with \`node --test\`.
`,
  'NOTES.md': `# Notes

- Customers say that signing in from the cart drops them on the home page.
- legacy-auth.js has been unused since sessions moved to cookies.
`,
  'package.json': `{
  "name": "corner-shop",
  "private": true,
  "type": "module"
}
`,
  'src/routes.js': `import { login } from './login.js'
import { currentUser } from './session.js'

const PRIVATE_PAGES = ['/cart', '/orders']

export function route(request) {
  const { pathname } = new URL(request.url, 'http://localhost')
  if (pathname === '/login' && request.method === 'POST') return login(request)
  if (PRIVATE_PAGES.includes(pathname) && !currentUser(request)) {
    return { status: 302, location: '/login' }
  }
  return { status: 200, page: pathname }
}
`,
  'src/login.js': `import { openSession } from './session.js'

export function login(request) {
  const { user } = request.form
  if (!user) return { status: 401, page: '/login' }
  return { status: 302, location: '/', cookie: openSession(user) }
}
`,
  'src/session.js': `import { randomUUID } from 'node:crypto'

const users = new Map()

export function openSession(user) {
  const cookie = randomUUID()
  users.set(cookie, user)
  return cookie
}

export function currentUser(request) {
  return users.get(request.cookie)
}
`,
  'src/legacy-auth.js': `export function userFromHeader(request) {
  const encoded = request.headers.authorization?.split(' ')[1] ?? ''
  return atob(encoded).split(':')[0]
}
`,
}

export function createSampleProject(): string {
  const folder = join(scratch('demo'), 'corner-shop')
  writeTree(folder, FILES)
  return folder
}
