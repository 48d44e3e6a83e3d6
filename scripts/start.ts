import { mkdirSync, realpathSync, statSync } from 'node:fs'
import { resolve } from 'node:path'
import { packaged } from '../test/rig/artefacts.ts'
import { Child } from '../test/rig/child.ts'
import { callApi, Dsh, serveWeb } from '../test/rig/dsh.ts'
import { desktopArgs, prepareEditor, serveEditor } from '../test/rig/editor.ts'
import { isStopping } from '../test/rig/lifetime.ts'
import { Model } from '../test/rig/model.ts'
import { profileArgs, stagePlugin } from '../test/rig/profile.ts'
import { createSampleProject } from './demo/project.ts'
import { playDemo } from './demo/script.ts'
import { inRoot } from './paths.ts'
import { findEditor } from './tools.ts'

interface Host {
  child: Child
  url: string
  home: string
}

/** The user's own home is left alone: DSH relinks its profiles at every boot, and may be a newer release there. */
async function startWithRealModel(folder: string): Promise<Host> {
  const home = inRoot('.tools/dsh-home')
  mkdirSync(home, { recursive: true, mode: 0o700 })
  console.log(
    `Using the real model. Sessions and the quarantine are kept in ${home}; your own DSH home is not touched.`,
  )
  const args = profileArgs('web', [{ insert: [await stagePlugin(home, 'web')] }])
  const env = { DSH_TELEMETRY_DISABLED: '1', ...process.env, DSH_HOME: home }
  const { child, url } = await serveWeb(args, 0, { cwd: folder, env })
  await callApi(url, 'workspace.create', { path: folder })
  return { child, url, home }
}

async function startWithScriptedModel(folder: string): Promise<Host> {
  console.log('DEEPSEEK_API_KEY is not set: using a scripted model, a sample project and a scratch DSH home.')
  const dsh = await Dsh.start(await Model.start())
  const { id } = await playDemo(dsh, folder)
  return { child: dsh.child, url: `${dsh.url}/#session=${id}`, home: dsh.home }
}

function existingFolder(name: string): string {
  // npm runs a script in the package's root, and says in INIT_CWD where the user typed the command.
  const path = resolve(process.env.INIT_CWD ?? '.', name)
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) throw new Error(`${path} is not a folder.`)
  return realpathSync(path)
}

/** Runs DSH with the plugin and an editor with the extension, until Ctrl+C or until one of them ends. */
export async function start([name, ...extra]: string[]): Promise<boolean> {
  if (extra.length > 0) throw new Error('Usage: npm start [folder]')
  const hasKey = Boolean(process.env.DEEPSEEK_API_KEY)
  const chosen = name && existingFolder(name)
  if (chosen && !hasKey) console.log(`${chosen} is not opened: the scripted model only knows its sample project.`)
  const folder = (hasKey && chosen) || createSampleProject()

  const editor = await findEditor()
  console.log('Building')
  const { vsix } = await packaged()
  const host = await (hasKey ? startWithRealModel(folder) : startWithScriptedModel(folder))
  const profile = await prepareEditor(editor, { folder, vsix, env: { DSH_HOME: host.home } })
  const { child, url } =
    editor.kind === 'code-server'
      ? await serveEditor(editor, profile)
      : {
          child: new Child(editor.executable, desktopArgs(profile), { env: profile.env, group: true }),
          url: 'its own window',
        }

  console.log(`
  Editor   ${url}
  DSH      ${host.url}
  Folder   ${folder}${folder === chosen ? '' : ' (deleted on exit)'}

Open Rewind in the editor's activity bar and recall a message. Ctrl+C stops everything.`)

  const ended = await Promise.race([host.child, child].map((part) => part.exited.then(() => part)))
  await Promise.all([host.child.stop(), child.stop()])
  const asked = isStopping() || (ended === child && editor.kind === 'desktop')
  if (!asked) console.error(`${ended === child ? 'The editor' : 'DSH'} ended by itself:\n${ended.output}`)
  return asked
}
