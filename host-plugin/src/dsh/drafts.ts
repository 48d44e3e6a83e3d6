import type { SessionId } from '@deepseek-ai/dsh-session'
import { type Draft, RewindError } from '../protocol/index.ts'
import type { Item } from '../timeline/entries.ts'
import { eventOf, messageIn } from './events.ts'
import { rpcId } from './sessions.ts'
import type { Agent, Context } from './types.ts'

/** A message as it was sent, with the bytes of its images. */
export async function draftOf(ctx: Context, item: Item): Promise<Draft> {
  const refs = messageIn(eventOf(item)).content.flatMap((block) => (block.type === 'image' ? block.attachment : []))
  const stored = await Promise.all(refs.map((ref) => ctx.get('attachments')?.readImage(ref)))
  const images = stored.flatMap((image) =>
    image
      ? { mediaType: image.ref.mediaType, name: image.ref.name, data: Buffer.from(image.data).toString('base64') }
      : [],
  )
  return { text: item.text, images }
}

/** Queues a prompt as DSH's own page does, so that its checks of the model and of the images apply. */
export async function sendDraft(ctx: Context, agent: Agent, { text, images }: Draft): Promise<void> {
  const proxy = ctx.get('apiProxy')
  if (!proxy) throw new RewindError('CANNOT_RESUME', agent.id)
  if (!text.trim() && images.length === 0) throw new RewindError('BAD_REQUEST', 'the message is empty')
  const content = [
    ...images.map((image) => ({ type: 'image' as const, ...image })),
    ...(text ? [{ type: 'text' as const, text }] : []),
  ]
  const { result } = await proxy.sessions.prompt({
    rpcId: rpcId(),
    payload: { sessionId: agent.id as SessionId, mode: 'queue', content },
  })
  if (!result.ok) throw new RewindError('BAD_REQUEST', result.error.message)
}
