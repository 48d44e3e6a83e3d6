import type { UserMessage } from '@deepseek-ai/dsh-llm'
import { because, type Draft, newOperationId, RewindError } from '../../protocol/index.ts'
import type { Item } from '../conversation/entries.ts'
import { ownId } from '../conversation/ids.ts'
import { sessionApi } from './api/web-app.ts'
import { eventOf, messageIn } from './events.ts'
import type * as Later from './later.ts'
import { asLater, rebranded } from './later.ts'
import { ownMessage } from './messages.ts'
import { formatOf } from './support.ts'
import type { Agent, Context } from './types.ts'

// The user's prompts: reading one back, sending one, and those that wait in an agent's inbox.

/** A message with the bytes of its images. Any other file is named as DSH names it to the model. */
export async function draftFrom(ctx: Context, { content }: Pick<UserMessage, 'content'>): Promise<Draft> {
  const refs = content.flatMap((block) => (block.type === 'image' ? block.attachment : []))
  const stored = await Promise.all(refs.map((ref) => ctx.get('attachments')?.readImage(ref)))
  const images = stored.flatMap((image) =>
    image
      ? { mediaType: image.ref.mediaType, name: image.ref.name, data: Buffer.from(image.data).toString('base64') }
      : [],
  )
  const texts = content.map((block) => (block.type === 'text' ? block.text : undefined))
  // Such blocks exist from format 2 on. DSH keeps the file, and the model only ever gets this text, with its path.
  const llm = asLater<Later.LlmRuntime>(ctx.llm, 'fileRequestText')
  const files = (content as readonly { type: string; attachment?: unknown }[]).map(({ type, attachment }) =>
    type === 'file' ? llm?.fileRequestText(rebranded(attachment)) : undefined,
  )
  return { text: [...texts, ...files].filter(Boolean).join('\n'), images }
}

/** A message of the conversation as the user sent it. */
export async function draftOf(ctx: Context, item: Item): Promise<Draft> {
  return item.command ? { text: item.command.line, images: [] } : draftFrom(ctx, messageIn(eventOf(item)))
}

/** Queues a prompt as DSH's own page does, so that its checks of the model and of the images apply. */
export async function sendDraft(ctx: Context, agent: Agent, { text, images }: Draft): Promise<void> {
  const api = sessionApi(ctx)
  if (!api) throw new RewindError('CANNOT_RESUME', agent.id)
  if (!text.trim() && images.length === 0) throw new RewindError('BAD_REQUEST', because('empty-message'))
  // A recalled `/goal` is sent again as the command that it was. As a prompt it would reach the model as plain text.
  const command =
    /^\/goal\s/.test(text) && (await ctx.get('commands')?.execute(agent, text, images, new AbortController().signal))
  if (command && command.result.kind === 'error') throw new RewindError('BAD_REQUEST', command.result.text)
  if (command) return
  const content = [
    ...images.map((image) => ({ type: 'image' as const, ...image })),
    ...(text ? [{ type: 'text' as const, text }] : []),
  ]
  await api.queuePrompt(agent.id, content)
}

/** DSH takes a step only for a message. This one is left out of every request, so the model gets the conversation as it is. */
export function continueAgent(agent: Agent): void {
  const id = ownId({ kind: 'continue', operationId: newOperationId(), ref: '' })
  // Prompts that a stop left in the queue were written to follow the reply, and DSH would run the first of them now.
  const prompts = queuedPrompts(agent)
  unqueue(agent, prompts)
  agent.followup(ownMessage(formatOf(agent.session.header), id, 'Continue.'))
  if (prompts.length > 0) agent.inbox.splice('next-turn', agent.inbox.nextTurn.length, 0, prompts)
}

/** The user's prompts that wait for their turn, in the order in which they would run. */
export function queuedPrompts({ inbox }: Agent): UserMessage[] {
  return [...inbox.nextStep, ...inbox.nextTurn].filter(({ source }) => source.kind === 'user')
}

export function unqueue({ inbox }: Agent, prompts: readonly UserMessage[]): void {
  for (const { id } of prompts) inbox.remove(id)
}

/** Keeps the queued prompts out of the inbox during `task`. The news of a stopped job would start a turn, and run the first. */
export async function withoutQueue(agent: Agent, task: () => Promise<void>): Promise<void> {
  const prompts = queuedPrompts(agent)
  unqueue(agent, prompts)
  try {
    await task()
  } finally {
    if (prompts.length > 0) agent.inbox.splice('next-turn', 0, 0, prompts)
  }
}
