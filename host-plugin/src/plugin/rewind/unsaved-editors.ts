import { isAbsolute } from 'node:path'
import { realPath } from '../../platform/real-path.ts'
import { because, type Note, nameSome, type PlanRow, RewindError } from '../../protocol/index.ts'

/** A socket's client, known by the signal that aborts as it goes. The command and DSH's page have none. */
export type Client = AbortSignal | undefined

function resolved(path: string): string {
  if (!isAbsolute(path)) throw new RewindError('BAD_REQUEST', because('not-absolute', path))
  try {
    return realPath(path)
  } catch {
    // A buffer can outlive its folder's permissions. That must not hide the editor's other files.
    return path
  }
}

/** The files in which the connected editors have unsaved changes, and which of them each client has been warned of. */
export class UnsavedEditors {
  private readonly unsaved = new Map<Client, Set<string>>()
  private readonly warned = new Map<Client, Set<string>>()

  report(client: Client, paths: readonly string[]): void {
    if (client?.aborted) return
    this.forgetOnClose(client)
    this.unsaved.set(client, new Set(paths.map(resolved)))
  }

  /** Whether any editor but this client has unsaved changes. */
  anyBeside(client: Client): boolean {
    return [...this.unsaved].some(([editor, paths]) => editor !== client && paths.size > 0)
  }

  /** The note for a plan that this client is about to see. */
  notesFor(client: Client, rows: readonly PlanRow[]): Note[] {
    const affected = this.among(rows, () => true)
    this.forgetOnClose(client)
    this.warned.set(client, new Set(affected.map(({ path }) => path)))
    return affected.length > 0
      ? [{ kind: 'unsaved-editors', subject: nameSome(affected.map(({ label }) => label)) }]
      : []
  }

  /** Refuses, once, to write a file that another editor has unsaved. An editor deals with its own before it asks. */
  assertWarned(client: Client, rows: readonly PlanRow[]): void {
    const warned = this.warned.get(client)
    const unseen = this.among(rows, (editor) => editor !== client).filter(({ path }) => !warned?.has(path))
    if (unseen.length === 0) return
    this.notesFor(client, rows)
    throw new RewindError('UNSAVED_EDITORS', nameSome(unseen.map(({ label }) => label)))
  }

  /** A warning counts for one move. */
  moved(client: Client): void {
    this.warned.get(client)?.clear()
  }

  private among(rows: readonly PlanRow[], counts: (editor: Client) => boolean): PlanRow[] {
    const sets = [...this.unsaved].flatMap(([editor, paths]) => (counts(editor) ? [paths] : []))
    return rows.filter(({ path, ticked }) => ticked && sets.some((paths) => paths.has(path)))
  }

  private forgetOnClose(client: Client): void {
    if (this.unsaved.has(client) || this.warned.has(client)) return
    client?.addEventListener('abort', () => {
      this.unsaved.delete(client)
      this.warned.delete(client)
    })
  }
}
