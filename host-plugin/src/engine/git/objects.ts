import { fromBytes } from '../../platform/paths.ts'
import { hashIn, type RepositoryChange } from './change.ts'
import { deltasOf } from './compare.ts'
import { blobsOf, type Entries, withoutFlags } from './index-file.ts'
import { isObjectId, linesOf, stashId } from './refs.ts'
import { type Git, GitError } from './run.ts'
import type { Values } from './state.ts'

/** The files of an unfinished operation that name objects. */
const NAMES_OBJECTS = /(^|\/)([A-Z_]+_HEAD|MERGE_AUTOSTASH|autostash|orig-head|onto)$/

/** Half of what Windows allows for a command line. */
const MAX_ARGUMENT_CHARS = 16_000

/** An argument cannot carry a name that is not UTF-8, and git on macOS composes the accents in one. */
function fitsCommandLine(paths: readonly string[]): boolean {
  const text = paths.join(' ":(literal)" ')
  return text.length < MAX_ARGUMENT_CHARS && text.isWellFormed() && text.normalize() === text
}

function revisions(include: Iterable<string>, exclude: Iterable<string>): string {
  return [...include, ...[...exclude].map((id) => `^${id}`)].map((line) => `${line}\n`).join('')
}

/** The objects that keep the rest of a repository from being pruned. */
export function tipsOf({ refs, stash, checkouts }: Values): string[] {
  return [...refs.values(), ...stash.map(stashId), ...[...checkouts.values()].map(({ head }) => head)].filter(
    isObjectId,
  )
}

/**
 * What git has said about commits, which their ids fix for good. A preview, its plan under the lock and its apply ask
 * the same questions, and starting git is most of what a small move costs.
 */
const listings = new Map<string, Buffer>()
const MAX_LISTINGS = 64
const MAX_LISTING_BYTES = 64 << 10

/** Asks git about a repository's commits, trees and blobs. */
export class Objects {
  readonly git: Git
  readonly #trees = new Map<string, Entries>()
  /** The objects that have been found. An instance serves one plan or one write. */
  readonly #found = new Set<string>()

  constructor(git: Git) {
    this.git = git
  }

  async lines(args: readonly string[], input?: string): Promise<string[]> {
    return linesOf(fromBytes(await this.git(args, { input })))
  }

  /** A commit's files, spelt as they would be in the index: all, or at least these `paths`. */
  async tree(commit: string | null, paths?: ReadonlySet<string>): Promise<Entries> {
    if (!commit || paths?.size === 0) return new Map()
    const known = this.#trees.get(commit)
    if (known) return known
    const named = paths && fitsCommandLine([...paths]) ? Array.from(paths, (path) => `:(literal)${path}`) : []
    const entries: Entries = new Map()
    const listing = await this.#listing(['ls-tree', '-r', '-z', '--full-tree', commit, '--', ...named])
    for (let at = 0, end = listing.indexOf(0); end >= 0; at = end + 1, end = listing.indexOf(0, at)) {
      const tab = listing.indexOf('\t', at)
      const [mode, , id] = listing.toString('latin1', at, tab).split(' ')
      entries.set(fromBytes(listing.subarray(tab + 1, end)), `${mode} ${id} 0`)
    }
    if (named.length === 0) this.#trees.set(commit, entries)
    return entries
  }

  /** The paths in which two commits differ. */
  async changedPaths(from: string | null, to: string | null): Promise<string[]> {
    if (from === to) return []
    if (!from || !to) return Object.keys(deltasOf(await this.tree(from), await this.tree(to)))
    const listing = await this.#listing([
      'diff-tree',
      '-r',
      '-z',
      '--name-only',
      '--no-renames',
      '--ignore-submodules=none',
      from,
      to,
    ])
    return fromBytes(listing).split('\0').filter(Boolean)
  }

  /** The paths that a stash holds changes to, the untracked ones included. */
  async stashedPaths(stash: string): Promise<string[]> {
    const [head = null, index = null, untracked = null] = await this.lines(['rev-parse', `${stash}^@`])
    const lists = [this.changedPaths(head, stash), this.changedPaths(head, index), this.changedPaths(null, untracked)]
    return (await Promise.all(lists)).flat()
  }

  async existing(ids: Iterable<string>): Promise<string[]> {
    const wanted = [...new Set(ids)]
    const unknown = wanted.filter((id) => !this.#found.has(id))
    const lines =
      unknown.length > 0 ? await this.lines(['cat-file', '--batch-check=%(objectname)'], revisions(unknown, [])) : []
    for (const id of lines.filter(isObjectId)) this.#found.add(id)
    return wanted.filter((id) => this.#found.has(id))
  }

  /** The commits that lead to `include` and not to `exclude`. */
  commits(include: Iterable<string>, exclude: Iterable<string>, ...options: string[]): Promise<string[]> {
    return this.lines(['rev-list', '--ignore-missing', '--stdin', ...options], revisions(include, exclude))
  }

  /** Whether the objects exist, with all that they lead to. What `known` leads to is trusted. */
  async areWhole(ids: readonly string[], known: readonly string[]): Promise<boolean> {
    if (ids.length === 0) return true
    // With `--missing`, newer gits pass over a starting point that does not exist.
    if ((await this.existing(ids)).length < new Set(ids).size) return false
    const input = revisions(ids, await this.existing(known))
    try {
      await this.git(['rev-list', '--objects', '--quiet', '--missing=allow-promisor', '--stdin'], { input })
      return true
    } catch (error) {
      if (error instanceof GitError) return false
      throw error
    }
  }

  /** Packs what `ids` lead to and `exclude` does not: into an open file, or under a base name. */
  async pack(ids: readonly string[], exclude: readonly string[], to: number | string): Promise<void> {
    const input = revisions(ids, await this.existing(exclude))
    const args = ['pack-objects', '--revs', '--quiet', '--delta-base-offset', '--missing=allow-promisor']
    await (typeof to === 'number'
      ? this.git([...args, '--stdout'], { input, output: to })
      : this.git([...args, to], { input }))
  }

  /**
   * The objects that one side of a change names and the other does not, each under the name of a ref for a bundle.
   * A staged file is among them only if its commit does not hold it.
   */
  async namedBy(
    change: RepositoryChange,
    side: 0 | 1,
    read: (hash: string) => Buffer | undefined,
  ): Promise<Map<string, string>> {
    const named = new Map<string, string>()
    const add = (kind: string, id: string | null): void => {
      if (id && isObjectId(id)) named.set(`refs/rewind/${kind}/${named.size}`, id)
    }
    for (const [name, delta] of Object.entries(change.refs ?? {}))
      if (isObjectId(delta[side])) named.set(name, delta[side] as string)
    for (const entry of change.stash?.[side] ?? [])
      if (!change.stash?.[1 - side]?.includes(entry)) add('stash', stashId(entry))
    for (const [key, delta] of Object.entries(change.files ?? {})) {
      const file = delta[side]
      if (file && NAMES_OBJECTS.test(key))
        for (const id of linesOf(read(hashIn(file))?.toString())) add('operation', id)
    }
    for (const { head, commit, index } of change.checkouts ?? []) {
      add('head', head[side])
      const entries = Object.entries(index)
      const [held = null] = entries.length > 0 && commit[side] ? await this.existing([commit[side]]) : []
      const tree = await this.tree(held, new Set(Object.keys(index)))
      for (const [path, delta] of entries)
        if (withoutFlags(delta[side]) !== tree.get(path)) for (const id of blobsOf(delta[side])) add('staged', id)
    }
    return named
  }

  /** For a command whose output follows from the object ids among its arguments. */
  async #listing(args: readonly string[]): Promise<Buffer> {
    const key = args.join('\0')
    const listing = listings.get(key) ?? (await this.git(args))
    if (listings.size >= MAX_LISTINGS) listings.clear()
    if (listing.length <= MAX_LISTING_BYTES) listings.set(key, listing)
    return listing
  }
}
