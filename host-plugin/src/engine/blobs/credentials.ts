import { parse, sep } from 'node:path'
import ignore, { type Ignore } from 'ignore'

const CHROMIUM = ['Google/Chrome', 'Chromium', 'Microsoft Edge', 'Microsoft/Edge', 'BraveSoftware', 'Vivaldi']

/** Files, and folders with all that is in them, at any depth. A project's own `.env` or `.npmrc` is not among them. */
const NAMES = [
  ...['.ssh', '.gnupg', '.password-store', '.pki', '.local/share/keyrings', '.local/share/kwalletd'],
  ...['id_rsa', 'id_dsa', 'id_ecdsa', 'id_ecdsa_sk', 'id_ed25519', 'id_ed25519_sk'],
  ...['.aws', '.azure', '.kube', '.oci', '.config/gcloud', '.docker/config.json', '.s3cfg', '.vault-token'],
  ...['.netrc', '_netrc', '.git-credentials', '.config/git/credentials', '.config/gh', '.pgpass', '.my.cnf'],
  ...['.pypirc', '.cargo/credentials', '.cargo/credentials.toml', '.gem/credentials', '.config/rclone'],
  ...['.terraform.d/credentials.tfrc.json', '.cache/huggingface/token'],
  ...['.credentials.yaml', '.claude/.credentials.json', '.codex/auth.json'],
  ...['.mozilla', '.thunderbird', '.config/mozilla', '.config/google-chrome', '.config/chromium', 'snap/chromium'],
  ...['.config/microsoft-edge', '.config/BraveSoftware', '.config/vivaldi', '.config/opera'],
  ...['Library/Keychains', 'Library/Cookies', 'Library/Safari', 'Library/Application Support/Firefox'],
  ...['Mozilla', 'gnupg', 'gcloud', 'GitHub CLI', 'Microsoft/Credentials', 'Microsoft/Protect'].map(
    (name) => `AppData/Roaming/${name}`,
  ),
  ...CHROMIUM.flatMap((name) => [`Library/Application Support/${name}`, `AppData/Local/${name}`]),
].map((name) => name.toLowerCase())

/** A `.npmrc` holds tokens when it lies in a home folder. */
const HOME_NPMRC = ['(?:home|users)/[^/]+/.npmrc', 'root/.npmrc']
const anyOf = (patterns: string[]): RegExp => new RegExp(`/(?:${patterns.join('|').replaceAll('.', '\\.')})(?=/|$)`)
const CREDENTIAL = anyOf([...NAMES, ...HOME_NPMRC])
const LAST_NAME = anyOf([...NAMES, ...HOME_NPMRC].map((name) => name.slice(name.lastIndexOf('/') + 1)))

const slashed = (path: string): string => (sep === '/' ? path : path.replaceAll(sep, '/'))

/** Whether any of the files in a folder can be a credential. It spares asking about each. `names` are joined by `/`. */
export function mayHoldCredential(folder: string, names: string): boolean {
  return LAST_NAME.test(`${slashed(folder)}/${names}`.toLowerCase())
}

/** Tells the paths that hold keys, tokens or browser profiles. Their bytes are never stored. */
export class Credentials {
  readonly #takenBack: { text: string; matcher: Ignore }[]

  /** A pattern of `exclude` that starts with `!` takes a credential back, wherever the workspace's root lies. */
  constructor(exclude: readonly string[]) {
    this.#takenBack = exclude
      .filter((pattern) => pattern.startsWith('!'))
      .map((pattern) => ({
        text: pattern.toLowerCase(),
        matcher: ignore({ allowRelativePaths: true }).add(pattern.replace(/^!\/?/, '**/')),
      }))
  }

  has(path: string): boolean {
    const match = CREDENTIAL.exec(slashed(path).toLowerCase())?.[0]
    if (!match) return false
    // The pattern has to name the credential: `!*/` and `!*.json` are written with no thought of keys.
    const name = match.slice(match.lastIndexOf('/') + 1)
    const relative = slashed(path).slice(parse(path).root.length)
    return !this.#takenBack.some(({ text, matcher }) => text.includes(name) && matcher.ignores(relative))
  }
}
