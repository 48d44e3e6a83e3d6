import { type Draft, RewindError } from '../../protocol/index.ts'
import type { Item } from '../conversation/entries.ts'
import { frontDoor } from './api/front-door.ts'
import { eventOf, messageIn } from './events.ts'
import type { Agent, Context } from './types.ts'

/** A message as it was sent, with the bytes of its images. Any other file is named as DSH names it to the model. */
export async function draftOf(ctx: Context, item: Item): Promise<Draft> {
  const { content } = messageIn(eventOf(item))
  const refs = content.flatMap((block) => (block.type === 'image' ? block.attachment : []))
  const stored = await Promise.all(refs.map((ref) => ctx.get('attachments')?.readImage(ref)))
  const images = stored.flatMap((image) =>
    image
      ? { mediaType: image.ref.mediaType, name: image.ref.name, data: Buffer.from(image.data).toString('base64') }
      : [],
  )
  // Such blocks exist from format 2 on. DSH keeps the file, and the model only ever gets this text, with its path.
  const llm = ctx.llm as { fileRequestText?(ref: unknown): string }
  const files = (content as readonly { type: string; attachment?: unknown }[]).map(({ type, attachment }) =>
    type === 'file' ? llm.fileRequestText?.(attachment) : undefined,
  )
  return { text: [item.text, ...files].filter(Boolean).join('\n'), images }
}

/** Queues a prompt as DSH's own page does, so that its checks of the model and of the images apply. */
export async function sendDraft(ctx: Context, agent: Agent, { text, images }: Draft): Promise<void> {
  const door = frontDoor(ctx)
  if (!door) throw new RewindError('CANNOT_RESUME', agent.id)
  if (!text.trim() && images.length === 0) throw new RewindError('BAD_REQUEST', 'the message is empty')
  const content = [
    ...images.map((image) => ({ type: 'image' as const, ...image })),
    ...(text ? [{ type: 'text' as const, text }] : []),
  ]
  await door.queuePrompt(agent.id, content)
}
