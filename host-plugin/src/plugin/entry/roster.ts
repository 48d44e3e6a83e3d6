export type { OpenSessions as Roster } from './open-sessions.ts'
