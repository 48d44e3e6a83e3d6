import { type LostFeature, lostFeatureText, messageOf } from '../../protocol/index.ts'
import { sessionApi, webUrl } from './api/web-app.ts'
import { dsh, optional } from './library.ts'
import { controlTurnRefusal, hostRefusal } from './support.ts'
import type { Context } from './types.ts'

const FIRST_FORMAT_WITH_CATALOG = 3
const FIRST_FORMAT_WITH_LOGIN = 4

/** The features that failed in use, each with its first cause. */
const failures = new Map<LostFeature, unknown>()
let announce: ((feature: LostFeature) => void) | undefined

/** Records that a call of DSH's did not do what `feature` relies on. The caller goes on without the feature. */
export function loseFeature(feature: LostFeature, cause: unknown): void {
  if (failures.has(feature)) return
  failures.set(feature, cause)
  announce?.(feature)
}

/** What this DSH takes away from Rewind. Ask once DSH has started, when its services are all there. */
export function lostFeatures(ctx: Context): LostFeature[] {
  if (hostRefusal) return ['sessions']
  const format = dsh.SESSION_FORMAT_VERSION
  const [agent] = ctx.agents.list()
  const page = webUrl(ctx)
  const lacks: Partial<Record<LostFeature, unknown>> = {
    moves: agent && controlTurnRefusal(ctx, agent),
    'write-check':
      !optional.snapshotSessionEvent ||
      !optional.foldSurface ||
      (format >= FIRST_FORMAT_WITH_CATALOG && !optional.catalog),
    'stored-sessions': !ctx.get('sessionPersistence'),
    'size-check': !ctx.get('tokenMeter'),
    // A profile without a page, such as `headless`, never has these four.
    resume: page && !sessionApi(ctx),
    titles: page && !ctx.get('sessionProjectionCache'),
    page: page && !(ctx.get('connection') && ctx.get('sessionProjections')),
    'page-login': page && format >= FIRST_FORMAT_WITH_LOGIN && !new URL(page).search,
  }
  const absent = (Object.keys(lacks) as LostFeature[]).filter((feature) => lacks[feature])
  return [...new Set([...absent, ...failures.keys()])]
}

/** Has `warn` say each lost feature: now, or when it fails. */
export function announceLostFeatures(ctx: Context, warn: (problem: unknown) => void): void {
  announce = (feature) => {
    const cause = failures.get(feature)
    const detail = cause === undefined ? '' : ` (${messageOf(cause)})`
    warn(new Error(`On this DSH: ${lostFeatureText('en', feature)}${detail}`, { cause }))
  }
  // A refused host has a line of its own.
  if (!hostRefusal) for (const feature of lostFeatures(ctx)) announce(feature)
}
