import { basename } from 'node:path'
import { Uri } from 'vscode'
import * as z from 'zod/mini'
import { Hash } from '../protocol.ts'
import { wellFormed } from '../ui/text.ts'

export const SCHEME = 'dsh-rewind'
export const IMAGE = /\.(png|jpe?g|gif|webp|bmp|ico|avif)$/i

/** Which of the agent's changes a document is a side of, with the hashes of the sides that exist. */
const Change = z.object({
  messageId: z.string(),
  step: z.optional(z.number()),
  path: z.string(),
  before: z.optional(Hash),
  after: z.optional(Hash),
})

/** Where a read-only document's bytes come from. The editor keeps URIs across reloads, so each stands alone. */
const Source = z.discriminatedUnion('kind', [
  z.object({
    kind: z.literal('content'),
    sessionId: z.string(),
    hash: Hash,
    size: z.number(),
    change: z.optional(Change),
  }),
  z.object({
    kind: z.literal('quarantine'),
    sessionId: z.string(),
    slot: z.string(),
    name: z.string(),
    size: z.number(),
  }),
  z.object({
    kind: z.literal('transcript'),
    sessionId: z.string(),
    branchId: z.optional(z.string()),
    fold: z.optional(z.object({ id: z.string(), part: z.enum(['report', 'steps']) })),
  }),
  /** The bytes at another URI, with those outside ASCII spelled out. */
  z.object({ kind: z.literal('escaped'), uri: z.string() }),
  z.object({ kind: z.literal('text'), text: z.string() }),
])
export type Source = z.infer<typeof Source>

/** The editor picks a language or an image viewer by `path`, and takes two different paths for a rename. */
export function toDocumentUri(path: string, source: Source): Uri {
  const query = Buffer.from(JSON.stringify(source)).toString('base64url')
  // The image viewer may read only from the image's own folder, and the editor's test of that fails on a query.
  if (IMAGE.test(path)) return Uri.from({ scheme: SCHEME, path: `/${query}/${wellFormed(basename(path))}` })
  return Uri.file(wellFormed(path)).with({ scheme: SCHEME, query })
}

export function fromDocumentUri({ scheme, path, query }: Uri): Source | undefined {
  if (scheme !== SCHEME) return undefined
  const encoded = IMAGE.test(path) ? (path.split('/')[1] ?? '') : query
  try {
    return Source.parse(JSON.parse(Buffer.from(encoded, 'base64url').toString()))
  } catch {
    // The editor also asks for parents and neighbours of a document, such as its .editorconfig.
    return undefined
  }
}
