import { constants } from 'node:zlib'
import { type ZlibOptions, ZstdCompress, ZstdDecompress } from 'minizlib'

// Each call of Node's own `zstdCompressSync` makes a context that only a full garbage collection frees. With it, a first
// scan of 50,000 files peaks 70 MB higher, and a run of small blocks 200 MB. These streams keep one context each.

/** Holds any block in one piece. minizlib passes these options on to Node, though its types leave them out. */
const OUTPUT = { chunkSize: 1 << 20 }
const FAST_FRAMES = { ...OUTPUT, flush: constants.ZSTD_e_end, params: { [constants.ZSTD_c_compressionLevel]: 1 } }

function codec(open: () => ZstdCompress | ZstdDecompress): (bytes: Buffer) => Buffer {
  let stream: ReturnType<typeof open> | undefined
  return (bytes) => {
    if (!stream || stream.sawError) stream = open()
    stream.write(bytes)
    return stream.read() ?? Buffer.alloc(0)
  }
}

/** Gives one whole frame. */
export const compress = codec(() => new ZstdCompress(FAST_FRAMES))

/** Takes one whole frame, which a checksum has passed. */
export const decompress = codec(() => new ZstdDecompress(OUTPUT as ZlibOptions))
