// Loaded into each Node under Wine, to get DSH past what Wine 8 lacks. Rewind itself uses none of the three.
import fs from 'node:fs'
import { registerHooks, syncBuiltinESMExports } from 'node:module'
import { Socket } from 'node:net'

// DSH links its packages into its home with junctions. They are in C:\node_modules instead.
const { symlinkSync } = fs
fs.symlinkSync = (target, path, type) =>
  type === 'junction' && path.includes('node_modules') ? undefined : symlinkSync(target, path, type)
syncBuiltinESMExports()

// Wine refuses the socket options behind keep-alive.
Socket.prototype.setKeepAlive = function () {
  return this
}

// The image library does not load, and DSH needs it only for attachments.
const NO_SHARP = "data:text/javascript,export default () => { throw new Error('sharp does not load under Wine') }"
registerHooks({
  resolve: (specifier, context, next) =>
    specifier === 'sharp' ? { url: NO_SHARP, shortCircuit: true } : next(specifier, context),
})
