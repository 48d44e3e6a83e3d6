import { basename, dirname, join } from 'node:path'
import { ancestorsOf, isInside } from '../../platform/paths.ts'
import { IS_WINDOWS } from '../../platform/system.ts'
import type { FileState, Unit } from '../../protocol/index.ts'
import type { Write } from '../ledger/records.ts'
import type { Present } from './present.ts'

// A folder of dependencies is never stored, so it cannot go back with its manifest. The user is given the command.

interface Ecosystem {
  readonly folders: readonly string[]
  /** What an install touches in the folder, beside the folder itself. `*` stands for any name. */
  readonly touched: readonly string[]
  /** The lockfiles and manifests, each with the command that installs from it. The first that exists counts. */
  readonly commands: Readonly<Record<string, string>>
}

const ECOSYSTEMS: readonly Ecosystem[] = [
  {
    folders: ['node_modules'],
    touched: ['.package-lock.json', '.modules.yaml', '.yarn-integrity', '.yarn-state.yml'],
    commands: {
      'pnpm-lock.yaml': 'pnpm install',
      'yarn.lock': 'yarn install',
      'bun.lock': 'bun install',
      'bun.lockb': 'bun install',
      'package-lock.json': 'npm install',
      'npm-shrinkwrap.json': 'npm install',
      'package.json': 'npm install',
    },
  },
  {
    folders: ['.venv', 'venv', 'env', '.env'],
    touched: ['lib/*/site-packages', 'Lib/site-packages'],
    commands: {
      'uv.lock': 'uv sync',
      'poetry.lock': 'poetry install',
      'pdm.lock': 'pdm sync',
      'Pipfile.lock': 'pipenv sync',
      Pipfile: 'pipenv install',
      'requirements.txt': 'pip install -r requirements.txt',
      'requirements-dev.txt': 'pip install -r requirements-dev.txt',
      'pyproject.toml': 'pip install -e .',
    },
  },
  { folders: ['bower_components'], touched: [], commands: { 'bower.json': 'bower install' } },
  {
    folders: ['.dart_tool'],
    touched: ['package_config.json'],
    commands: { 'pubspec.lock': 'dart pub get', 'pubspec.yaml': 'dart pub get' },
  },
  { folders: ['.terraform'], touched: ['providers'], commands: { '.terraform.lock.hcl': 'terraform init' } },
]

/** The file system stamps a change with a clock that lags the process's by up to a tick. */
const CLOCK_LAG_MS = 20

export interface DependencyContext {
  readonly root: string
  readonly present: Present
  readonly writes: ReadonlyMap<string, Write>
  /** The excluded paths that are gone since the selected calls touched them. */
  readonly removed: readonly string[]
  label(path: string): string
  /** When the first of a path's changes began. */
  began(path: string): number
}

/** A `package.json` also holds scripts and a version, which no install depends on. */
function wantedPackages(state: FileState, present: Present): string | undefined {
  try {
    const manifest = state.kind === 'file' ? JSON.parse(String(present.read(state.hash))) : {}
    return JSON.stringify(
      Object.entries(manifest).filter(([key]) => /dependencies|overrides|resolutions|workspaces/i.test(key)),
    )
  } catch {
    return state.kind === 'file' ? state.hash : undefined
  }
}

function changesPackages({ path, before, after }: Write, present: Present): boolean {
  return basename(path) !== 'package.json' || wantedPackages(before, present) !== wantedPackages(after, present)
}

function lastInstall(folder: string, { touched }: Ecosystem, present: Present): number {
  const expand = (pattern: string): string[] =>
    pattern
      .split('/')
      .reduce(
        (paths, name) => paths.flatMap((path) => (name === '*' ? (present.list(path) ?? []) : join(path, name))),
        [folder],
      )
  return Math.max(...[folder, ...touched.flatMap(expand)].map((path) => present.stat(path)?.ctimeMs ?? 0))
}

function commandIn(
  project: string,
  { commands }: Ecosystem,
  { writes, present }: DependencyContext,
): string | undefined {
  const remains = (path: string): boolean =>
    writes.has(path) ? writes.get(path)?.after.kind !== 'absent' : !!present.stat(path)
  return Object.entries(commands).find(([name]) => remains(join(project, name)))?.[1]
}

/** The folders that were installed into while a manifest was not as it is about to be again. */
function mismatched(ecosystem: Ecosystem, context: DependencyContext): string[] {
  const { root, present, writes, began } = context
  const isInstalled = (folder: string): boolean => present.stat(folder)?.isDirectory() === true
  return [...writes.values()].flatMap((write) => {
    if (!Object.hasOwn(ecosystem.commands, basename(write.path)) || !changesPackages(write, present)) return []
    // In a monorepo, a package's dependencies may lie in any folder above it.
    return ancestorsOf(write.path)
      .filter((project) => isInside(root, project))
      .flatMap((project) => ecosystem.folders.map((name) => join(project, name)))
      .filter(
        (folder) => isInstalled(folder) && lastInstall(folder, ecosystem, present) >= began(write.path) - CLOCK_LAG_MS,
      )
  })
}

export function dependencyUnits(context: DependencyContext): Unit[] {
  return ECOSYSTEMS.flatMap((ecosystem) => {
    const removed = context.removed.filter((path) => ecosystem.folders.includes(basename(path)))
    return [...new Set([...removed, ...mismatched(ecosystem, context)])].flatMap((folder): Unit[] => {
      const cwd = dirname(folder)
      const text = commandIn(cwd, ecosystem, context)
      const left = removed.includes(folder) ? 'removed' : 'mismatch'
      // With no manifest left there is nothing for the folder to match.
      if (!text && left === 'mismatch') return []
      const row = { id: `dependencies:${folder}`, label: context.label(folder), ticked: false, tickable: false }
      return [
        {
          ...row,
          kind: 'dependencies',
          left,
          command: text ? { text: inEnvironment(text, folder, left), cwd } : undefined,
        },
      ]
    })
  })
}

/** `pip` installs wherever it lies, and makes no environment. The folder's name is one of this file's own. */
function inEnvironment(command: string, folder: string, left: 'removed' | 'mismatch'): string {
  if (!command.startsWith('pip ')) return command
  const name = basename(folder)
  const install = IS_WINDOWS ? `${name}\\Scripts\\${command}` : `${name}/bin/${command}`
  return left === 'mismatch' ? install : `${IS_WINDOWS ? 'python' : 'python3'} -m venv ${name}; ${install}`
}
