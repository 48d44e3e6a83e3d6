/** `files` is a recall of the files alone. */
export type MoveKind = 'recall' | 'files' | 'undo' | 'switch' | 'unfold'

/** Unique, and sorts by time: `20270102-142804-9f3c1a`, in UTC. */
export function newOperationId(): string {
  const stamp = new Date().toISOString().slice(0, 19).replace(/[-:]/g, '').replace('T', '-')
  return `${stamp}-${crypto.randomUUID().slice(0, 6)}`
}
