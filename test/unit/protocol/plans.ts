import { createHash } from 'node:crypto'

export const holding = (text) => ({
  kind: 'file',
  hash: createHash('sha256').update(text).digest('hex'),
  size: text.length,
  mode: 0o644,
})

export const row = (label, more = {}) => ({
  path: `/w/${label}`,
  label,
  before: holding('now'),
  after: holding('then'),
  action: 'restore',
  ticked: true,
  ...more,
})

export const conflict = (label, more = {}) => row(label, { action: 'conflict', ticked: false, ...more })

export const leaving = (kind, ...subjects) => ({ verdict: 'partial', reasons: [{ kind, subjects, tools: [] }] })

export const plan = (more = {}) => ({
  id: 'plan',
  sessionId: 's',
  target: { kind: 'recall', messageId: 'm' },
  scope: 'both',
  title: 'M2',
  messages: { removed: 1, restored: 0 },
  rows: [],
  units: [],
  coverage: { verdict: 'full', reasons: [] },
  notes: [],
  quarantineFolder: '/q',
  ...more,
})
