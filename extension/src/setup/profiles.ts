import { createHash, randomUUID } from 'node:crypto'
import { renameSync } from 'node:fs'
import { cp, mkdir, readdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import * as z from 'zod/mini'
import { whileLocked } from '../../../host-plugin/src/platform/durable.ts'
import { REMOVE_ALL, unlessMissing } from '../paths.ts'
import { messageOf, PACKAGE_NAME } from '../protocol.ts'

// An install writes what `dsh plugin add <tarball>` would, without pnpm: the package in the profile's node_modules,
// a dependency on the tarball, and the name in `dsh.profile.bundles`. A later `dsh plugin` command keeps all three.

const Manifest = z.looseObject({
  version: z.optional(z.string()),
  dependencies: z.optional(z.record(z.string(), z.string())),
  dsh: z.optional(z.looseObject({ profile: z.optional(z.looseObject({ bundles: z.optional(z.array(z.string())) })) })),
})
type Manifest = z.infer<typeof Manifest>

const OUR_TARBALL = new RegExp(`^${PACKAGE_NAME}-[0-9a-f]{12}\\.tgz$`)

/** The desktop app manages this profile itself, and DSH's own command refuses to touch it. */
export const DESKTOP_PROFILE = 'desktop'

export interface Profile {
  name: string
  folder: string
  /** The release of the plugin that this profile loads. */
  installed?: string
}

/** The plugin as the extension carries it. */
export interface Bundle {
  tarball: string
  unpacked: string
}

export function profilesFolder(home: string): string {
  return join(home, 'profiles')
}

/** A profile whose manifest is damaged is listed all the same: installing there names the damage. */
export async function listProfiles(home: string): Promise<Profile[]> {
  const names = (await unlessMissing(readdir(profilesFolder(home)))) ?? []
  const profiles = await Promise.all(
    names.sort().map(async (name): Promise<Profile[]> => {
      const folder = join(profilesFolder(home), name)
      try {
        const manifest = await readManifest(folder)
        if (!manifest) return []
        const loaded = manifest.dsh?.profile?.bundles?.includes(PACKAGE_NAME)
        return [{ name, folder, installed: loaded ? await packageVersion(packageFolder(folder)) : undefined }]
      } catch {
        return [{ name, folder }]
      }
    }),
  )
  return profiles.flat()
}

export async function packageVersion(folder: string): Promise<string | undefined> {
  return (await readManifest(folder))?.version
}

/** Whether release `a` precedes release `b`. A pre-release precedes its release. */
export function isOlder(a: string, b: string): boolean {
  const sortable = (version: string) => (version.includes('-') ? version.replace('-', '.0.') : `${version}.1`)
  return sortable(a).localeCompare(sortable(b), 'en', { numeric: true }) < 0
}

/** Installs or updates. DSH does not start with a bundle that is named but missing, so the name is written last. */
export async function installPlugin(profile: string, bundle: Bundle): Promise<void> {
  const manifest = await requireManifest(profile)
  const bytes = await readFile(bundle.tarball)
  // pnpm's lockfile pins a tarball's bytes by its name, and an extension's folder goes away with the next update.
  const tarball = `${PACKAGE_NAME}-${createHash('sha256').update(bytes).digest('hex').slice(0, 12)}.tgz`
  await writeFile(join(profile, tarball), bytes)
  await replaceFolder(packageFolder(profile), bundle.unpacked)
  const bundles = manifest.dsh?.profile?.bundles ?? []
  await writeManifest(profile, manifest, {
    dependencies: { ...manifest.dependencies, [PACKAGE_NAME]: `file:${tarball}` },
    bundles: bundles.includes(PACKAGE_NAME) ? bundles : [...bundles, PACKAGE_NAME],
  })
  await removeTarballs(profile, tarball)
}

/** Leaves the recorded history and the quarantine. */
export async function removePlugin(profile: string): Promise<void> {
  const manifest = await requireManifest(profile)
  const { [PACKAGE_NAME]: _, ...dependencies } = manifest.dependencies ?? {}
  const bundles = (manifest.dsh?.profile?.bundles ?? []).filter((name) => name !== PACKAGE_NAME)
  await writeManifest(profile, manifest, { dependencies, bundles })
  await rm(packageFolder(profile), REMOVE_ALL)
  await removeTarballs(profile)
}

function rename(from: string, to: string): Promise<void> {
  return whileLocked(() => renameSync(from, to))
}

function packageFolder(profile: string): string {
  return join(profile, 'node_modules', PACKAGE_NAME)
}

/** Never writes into the old folder: pnpm hard-links its files to a store that other projects share. */
async function replaceFolder(target: string, source: string): Promise<void> {
  const scratch = join(dirname(target), `.${PACKAGE_NAME}-${randomUUID()}`)
  await mkdir(scratch, { recursive: true })
  try {
    await cp(source, join(scratch, 'new'), { recursive: true })
    await unlessMissing(rename(target, join(scratch, 'old')))
    await rename(join(scratch, 'new'), target).catch(async (error) => {
      await unlessMissing(rename(join(scratch, 'old'), target))
      throw error
    })
  } finally {
    await rm(scratch, REMOVE_ALL)
  }
}

async function removeTarballs(profile: string, keep?: string): Promise<void> {
  const stale = (await readdir(profile)).filter((name) => OUR_TARBALL.test(name) && name !== keep)
  await Promise.all(stale.map((name) => rm(join(profile, name), REMOVE_ALL)))
}

async function readManifest(folder: string): Promise<Manifest | undefined> {
  const path = join(folder, 'package.json')
  const bytes = await unlessMissing(readFile(path))
  if (bytes === undefined) return undefined
  try {
    const json: unknown = JSON.parse(new TextDecoder().decode(bytes))
    Manifest.parse(json)
    // The parsed copy has its keys in the schema's order, and the file is the user's.
    return json as Manifest
  } catch (error) {
    throw new Error(`${path}: ${messageOf(error)}`, { cause: error })
  }
}

async function requireManifest(profile: string): Promise<Manifest> {
  const manifest = await readManifest(profile)
  if (!manifest) throw new Error(`${join(profile, 'package.json')} does not exist`)
  return manifest
}

async function writeManifest(
  profile: string,
  manifest: Manifest,
  { dependencies, bundles }: { dependencies: Record<string, string>; bundles: string[] },
): Promise<void> {
  const next = { ...manifest, dependencies, dsh: { ...manifest.dsh, profile: { ...manifest.dsh?.profile, bundles } } }
  const temporary = join(profile, `.package-${randomUUID()}.json`)
  await writeFile(temporary, `${JSON.stringify(next, undefined, 2)}\n`)
  await rename(temporary, join(profile, 'package.json'))
}
