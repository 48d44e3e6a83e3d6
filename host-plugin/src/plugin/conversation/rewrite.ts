import type { Node } from './nodes.ts'
import type { SurfaceSlot } from './timeline.ts'

export interface Rewrite {
  /** The end of the surface, which one placeholder replaces. */
  readonly cut: readonly SurfaceSlot[]
  /** What is then appended as copies. */
  readonly copies: readonly Node[]
}

/** How to make `surface` equal to `wanted`, keeping the prefix that the two share. */
export function planRewrite(surface: readonly SurfaceSlot[], wanted: readonly Node[]): Rewrite {
  // kept[n] is the length of the part of the surface that shows the first n wanted nodes.
  // DSH lets nothing but itself replace the system prompt at the start.
  const kept = [surface[0]?.item.role === 'system' ? 1 : 0]
  for (const [index, slot] of surface.entries()) {
    if (!slot.node && slot.item.role !== 'result') continue
    if (!slot.node || slot.node !== wanted[kept.length - 1]) break
    kept.push(index + 1)
  }
  let shared = kept.length - 1
  // A result can be copied only in the step of its call.
  while (shared > 0 && wanted[shared]?.item.role === 'result') shared--
  return { cut: surface.slice(kept[shared]), copies: wanted.slice(shared) }
}
