import { readFile } from 'node:fs/promises'
import { machine, release, type } from 'node:os'
import { join } from 'node:path'
import manifest from '../../../package.json' with { type: 'json' }
import type { EngineClient } from '../../engine/api.ts'
import type { Layout } from '../../platform/layout.ts'
import { type Diagnosis, PROTOCOL_VERSION } from '../../protocol/index.ts'
import { dshVersions } from '../dsh/lifecycle.ts'
import type { FaultLog } from './faults.ts'

/** Answers also where the store cannot be opened or DSH is unknown, which is when it is most needed. */
export async function diagnose(
  layout: Layout,
  files: EngineClient,
  faults: FaultLog,
  lacks: Pick<Diagnosis, 'missing' | 'missingInPage'>,
): Promise<Diagnosis> {
  const usage = await files.call('usage').catch((error: unknown) => void faults.record(error))
  return {
    version: manifest.version,
    protocol: PROTOCOL_VERSION,
    ...dshVersions(),
    runtime: `Node ${process.versions.node}, ${type()} ${release()} ${machine()}`,
    storeFormat: await readFile(join(layout.root, 'format'), 'utf8').then(
      (text) => text.trim().slice(0, 20),
      () => '?',
    ),
    storeFolder: layout.root,
    usage,
    ...lacks,
    faults: faults.recent(),
  }
}
