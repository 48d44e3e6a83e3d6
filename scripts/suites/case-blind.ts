import { existsSync, mkdirSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import type { Tally } from '../../test/rig/in-host.ts'
import { scratch } from '../../test/rig/lifetime.ts'
import { NODE } from '../paths.ts'
import { runInChild, runToEnd, Unavailable } from './child.ts'

const IMAGE_BYTES = 64 << 20

const MOUNT_AND_RUN = `set -e
PATH=$PATH:/usr/sbin:/sbin
mkfs.exfat "$1.img" > /dev/null
mount -t exfat-fuse -o loop "$1.img" "$1" > /dev/null
shift
"$@"`

/** The start of a command that mounts a new exFAT disk. Its namespaces take the mount and the driver along when they end. */
function withExfatAt(folder: string): string[] {
  mkdirSync(folder)
  writeFileSync(`${folder}.img`, '')
  truncateSync(`${folder}.img`, IMAGE_BYTES)
  // Mounting takes root. Only `.ci/run`, which installs with sudo too, asks for it.
  const sudo = process.getuid?.() !== 0 && process.env.REWIND_ALL_SUITES ? ['sudo', '--preserve-env'] : []
  return [...sudo, 'unshare', '--mount-proc', '--pid', '--kill-child', 'sh', '-c', MOUNT_AND_RUN, 'sh', folder]
}

/** Runs a suite with `REWIND_DISK` naming a folder that ignores case: a temporary one if that does, or else on exFAT. */
export async function onCaseBlindDisk(suite: string): Promise<Tally> {
  const folder = scratch('disk')
  writeFileSync(join(folder, 'case'), '')
  if (existsSync(join(folder, 'CASE'))) return runInChild(suite, [NODE], { ...process.env, REWIND_DISK: folder })
  const trial = await runToEnd([...withExfatAt(join(folder, 'trial')), 'true'], process.env)
  if (!trial.ok) {
    const needs = "That takes root, FUSE, a loop device, and Debian's exfat-fuse and exfatprogs"
    throw new Unavailable(`No exFAT disk could be mounted. ${needs}. ${trial.output.trim()}`)
  }
  const disk = join(folder, 'exfat')
  return runInChild(suite, [...withExfatAt(disk), NODE], { ...process.env, REWIND_DISK: disk })
}
