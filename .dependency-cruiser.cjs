const HOST = '^host-plugin/src/'
const PROTOCOL = `${HOST}protocol/`
const WEB = `${HOST}web/`
/** A package that is not installed, such as one that DSH's page supplies, keeps its bare name as its path. */
const library = (/** @type {string} */ name) => `(^|node_modules/)${name}`
const FRAMEWORK = library('@deepseek-ai/(cordis|schemastery)(/|$)')
const PURE = `${HOST}(plugin/conversation/|engine/plan/)`
const EFFECTS = ['^(node:)?fs(/|$)', library('(@types/)?vscode(/|$)'), library('@deepseek-ai/cordis')]

/**
 * Each of these folders may import only those after it in its list, so that no two import each other.
 * @param {string} parent
 * @param {string[]} folders
 */
const layers = (parent, folders) =>
  folders.slice(1).map((folder, index) => ({
    name: `${folder}-imports-only-lower-folders`,
    from: { path: `${parent}${folder}/` },
    to: { path: `${parent}(${folders.slice(0, index + 1).join('|')})/` },
  }))

/** @type {import('dependency-cruiser').IConfiguration} */
module.exports = {
  forbidden: [
    {
      name: 'extension-knows-only-protocol-and-platform',
      from: { path: '^extension/' },
      to: { path: '^host-plugin/', pathNot: [PROTOCOL, `${HOST}platform/`] },
    },
    {
      name: 'page-knows-only-the-protocol',
      from: { path: WEB },
      to: { path: '^host-plugin/', pathNot: [PROTOCOL, WEB] },
    },
    {
      name: 'protocol-imports-only-zod',
      from: { path: PROTOCOL },
      to: { pathNot: [PROTOCOL, library('zod/')] },
    },
    {
      name: 'only-the-adapter-knows-dsh',
      from: { pathNot: [`${HOST}plugin/dsh/`, WEB, `${HOST}(index|config)\\.ts$`] },
      to: { path: library('@deepseek-ai/') },
    },
    {
      name: 'entry-knows-only-the-framework',
      from: { path: `${HOST}(index|config)\\.ts$` },
      to: { path: library('@deepseek-ai/'), pathNot: FRAMEWORK },
    },
    {
      name: 'page-knows-only-client-packages',
      from: { path: WEB },
      to: { path: library('@deepseek-ai/'), pathNot: [FRAMEWORK, library('@deepseek-ai/dsh-client-')] },
    },
    {
      name: 'plugin-knows-only-the-engine-api',
      from: { path: `${HOST}(plugin/|index\\.ts$)` },
      to: { path: `${HOST}engine/`, pathNot: `${HOST}engine/api\\.ts$` },
    },
    { name: 'engine-knows-no-plugin', from: { path: `${HOST}engine/` }, to: { path: `${HOST}(plugin|web)/` } },
    { name: 'platform-is-below-all', from: { path: `${HOST}platform/` }, to: { path: `${HOST}(plugin|engine|web)/` } },
    ...layers(`${HOST}plugin/`, ['entry', 'rewind', 'fold', 'dsh', 'tracking', 'conversation']),
    ...layers(`${HOST}engine/`, [
      'apply',
      'quarantine',
      'plan',
      'cleanup',
      'authorship',
      'scan',
      'ledger',
      'git',
      'blobs',
    ]),
    {
      name: 'engine-folders-know-no-wiring',
      from: { path: `${HOST}engine/.+/` },
      to: { path: `${HOST}engine/[^/]+$` },
    },
    { name: 'no-folder-cycles', scope: 'folder', from: { path: '^extension/src/' }, to: { circular: true } },
    { name: 'planners-are-pure', from: { path: PURE }, to: { path: EFFECTS } },
    // An import of types alone is erased, so it closes no cycle.
    { name: 'no-cycles', from: {}, to: { circular: true, viaOnly: { dependencyTypesNot: ['type-only'] } } },
  ].map((rule) => ({ severity: 'error', ...rule })),
  options: {
    doNotFollow: { path: 'node_modules' },
    // The boundaries hold for types too.
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
}
