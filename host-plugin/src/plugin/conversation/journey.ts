export { findPresentPrompt } from './exchanges.ts'
export { isFold } from './nodes.ts'
export { type ConversationPlan as Journey, planConversation as planJourney, resolveTarget } from './plan.ts'
