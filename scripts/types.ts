import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join, relative, resolve } from 'node:path'
import ts from 'typescript'
import { inRoot, ROOT } from './paths.ts'

const SOURCE = inRoot('host-plugin/src')

/** Writes the declarations of the plugin's entry, and of the modules that they refer to, into `<lib>/types`. */
export function writeTypes(lib: string): void {
  const entry = join(SOURCE, 'index.ts')
  const { config } = ts.readConfigFile(inRoot('tsconfig.json'), ts.sys.readFile)
  const { options } = ts.convertCompilerOptionsFromJson(config.compilerOptions, ROOT)
  const emit = { noEmit: false, noCheck: true, declaration: true, emitDeclarationOnly: true }
  const program = ts.createProgram([entry], { ...options, ...emit })

  const needed = new Set([entry])
  for (const source of needed) {
    const write = (_name: string, text: string) => {
      const path = join(lib, 'types', relative(SOURCE, source).replace(/\.tsx?$/, '.d.ts'))
      mkdirSync(dirname(path), { recursive: true })
      writeFileSync(path, text)
      for (const { fileName } of ts.preProcessFile(text).importedFiles) {
        if (fileName.startsWith('.')) needed.add(resolve(dirname(source), fileName))
      }
    }
    const file = program.getSourceFile(source)
    if (!file) continue
    const { emitSkipped, diagnostics } = program.emit(file, write)
    if (emitSkipped) throw new Error(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)))
  }
}
