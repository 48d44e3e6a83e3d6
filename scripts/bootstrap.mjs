import { spawnSync } from 'node:child_process'
import { cpSync, existsSync, readdirSync, readFileSync, rmSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const ROOT = fileURLToPath(new URL('..', import.meta.url))
const TOOLS = join(ROOT, '.tools')
const WINDOWS = process.platform === 'win32'
const NODE_VERSION = '22.22.0'

/** The npm that started this task keeps its own configuration, which the one beside a fetched Node lacks. */
const NPM_CLI = process.env.npm_execpath?.endsWith('npm-cli.js') ? process.env.npm_execpath : undefined

/**
 * @param {string[]} args
 * @returns {boolean} whether it succeeded
 */
function npm(args) {
  const all = [...args, '--ignore-scripts', '--prefer-offline', '--loglevel=error']
  const options = /** @type {const} */ ({ cwd: ROOT, stdio: 'inherit' })
  const run = NPM_CLI
    ? spawnSync('node', [NPM_CLI, ...all], options)
    : spawnSync('npm', all, { ...options, shell: WINDOWS })
  return run.status === 0
}

/**
 * Installs a conda-forge package as the prefix `.tools/<name>`, where a conda client is at hand.
 * @param {string} name
 * @param {string} spec
 * @param {string} [platform] conda's name for another system
 * @returns {boolean} whether it succeeded
 */
export function condaInstall(name, spec, platform) {
  const clients = ['micromamba', 'mamba', 'conda', process.env.MAMBA_EXE, process.env.CONDA_EXE]
  const client = clients.find((command) => command && spawnSync(command, ['--version']).status === 0)
  if (!client) return false
  console.log(`Installing ${spec} from conda-forge into .tools/${name}`)
  const prefix = join(TOOLS, name)
  const args = [
    'create',
    '--yes',
    '--quiet',
    '--prefix',
    prefix,
    '--override-channels',
    '--channel',
    'conda-forge',
    spec,
  ]
  const env = platform ? { ...process.env, CONDA_SUBDIR: platform } : process.env
  const installed = spawnSync(client, args, { stdio: 'inherit', env }).status === 0
  if (!installed) rmSync(prefix, { recursive: true, force: true })
  return installed
}

/** @param {string} node */
function runsDsh(node) {
  const version = spawnSync(node, ['--print', 'process.versions.node'], { encoding: 'utf8' }).stdout ?? ''
  const [major = 0, minor = 0] = version.split('.').map(Number)
  return major >= 24 || (major === 22 && minor >= 19)
}

/** @returns {string} a Node that runs DSH and TypeScript: this one, or one fetched into `.tools` */
export function ensureNode() {
  const system = WINDOWS ? 'win' : process.platform
  const npmPackage = `node-${system === 'darwin' && process.arch === 'arm64' ? 'bin-' : ''}${system}-${process.arch}`
  const binary = WINDOWS ? 'node.exe' : 'node'
  const folders = ['editor/bin', WINDOWS ? 'node' : 'node/bin', `npm/node_modules/${npmPackage}/bin`]
  const find = () => [process.execPath, ...folders.map((folder) => join(TOOLS, folder, binary))].find(runsDsh)
  const fetch = () =>
    condaInstall('node', 'nodejs>=22.19,<23') ||
    npm(['install', '--prefix', '.tools/npm', '--no-save', `${npmPackage}@${NODE_VERSION}`])
  const node = find() ?? (fetch() && find())
  if (!node)
    throw new Error('DSH needs Node 22.19+ or 24+, and none could be fetched. Install one from https://nodejs.org.')
  return node
}

/**
 * @param {string} lockfile
 * @returns {Record<string, { version?: string, optional?: boolean }>}
 */
function packagesOf(lockfile) {
  const path = join(ROOT, lockfile)
  return existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {}
}

/**
 * @param {string} lockfile
 * @param {string} prefix the folder that holds `node_modules`
 */
function isInstalled(lockfile, prefix) {
  const installed = packagesOf(`${prefix}/node_modules/.package-lock.json`)
  return Object.entries(packagesOf(lockfile)).every(
    ([path, { version, optional }]) => !path || optional || installed[path]?.version === version,
  )
}

/** Runs `npm ci` unless `node_modules` is what the lockfile says. */
export function ensureDependencies() {
  if (isInstalled('package-lock.json', '.')) return
  console.log('Installing dependencies with npm ci')
  if (!npm(['ci', '--include=dev'])) throw new Error('npm ci failed.')
}

/** @returns {string} a second `node_modules`, with the native packages of Windows */
export function ensureWindowsDependencies() {
  const prefix = '.tools/windows'
  if (!isInstalled('package-lock.json', prefix)) {
    console.log(`Installing the dependencies for Windows into ${prefix}`)
    for (const name of ['package.json', 'package-lock.json', '.npmrc'])
      cpSync(join(ROOT, name), join(ROOT, prefix, name))
    if (!npm(['ci', '--prefix', prefix, '--include=dev', '--os=win32', '--cpu=x64']))
      throw new Error('npm ci failed for Windows.')
  }
  return join(ROOT, prefix, 'node_modules')
}

/** Installs the published packages of later DSH releases, which the type check and the tests use, into `.tools`. */
export function ensureLaterDsh() {
  const folder = 'test/later-dsh'
  for (const name of readdirSync(join(ROOT, folder))) {
    const [lockfile, prefix] = [`${folder}/${name}/package-lock.json`, `.tools/later-dsh/${name}`]
    if (!existsSync(join(ROOT, lockfile)) || isInstalled(lockfile, prefix)) continue
    cpSync(join(ROOT, folder, name), join(ROOT, prefix), { recursive: true })
    if (!npm(['ci', '--prefix', prefix])) throw new Error(`npm ci failed for ${folder}/${name}.`)
  }
}
