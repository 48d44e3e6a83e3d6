import { l10n } from 'vscode'
import type { Plan, Scope, Target } from '../protocol.ts'
import { fileCount, messageCount, messageTitle } from '../ui/format.ts'
import { dotted } from '../ui/text.ts'

interface Wording {
  view(): string
  heading(plan: Plan): string
  /** Names the two sides of a diff. */
  sides(): string
  confirm(): string
  working(): string
  done(plan: Plan): string
}

const title = (plan: Plan) => messageTitle({ text: plan.title })

/** One preview serves every kind of move; only its words differ. */
const MOVES: Record<Exclude<Target['kind'], 'revert'>, Wording> = {
  recall: {
    view: () => l10n.t('Recall Preview'),
    heading: (plan) => l10n.t('Back to before “{0}”', title(plan)),
    sides: () => l10n.t('Now ↔ After recall'),
    confirm: () => l10n.t('Confirm recall'),
    working: () => l10n.t('Recalling'),
    done: (plan) =>
      plan.scope === 'files'
        ? l10n.t('Files are back to before “{0}”.', title(plan))
        : l10n.t('Recalled “{0}”.', title(plan)),
  },
  undo: {
    view: () => l10n.t('Undo Preview'),
    heading: (plan) => l10n.t('Undo: “{0}”', title(plan)),
    sides: () => l10n.t('Now ↔ After undo'),
    confirm: () => l10n.t('Confirm undo'),
    working: () => l10n.t('Undoing'),
    done: (plan) => l10n.t('Undone: “{0}”.', title(plan)),
  },
  switch: {
    view: () => l10n.t('Switch Preview'),
    heading: (plan) => l10n.t('Switch to “{0}”', title(plan)),
    sides: () => l10n.t('Now ↔ After switch'),
    confirm: () => l10n.t('Confirm switch'),
    working: () => l10n.t('Switching'),
    done: (plan) => l10n.t('Switched to “{0}”.', title(plan)),
  },
  unfold: {
    view: () => l10n.t('Unfold Preview'),
    heading: (plan) => (plan.title ? l10n.t('Unfold “{0}”', title(plan)) : l10n.t('Unfold')),
    sides: () => l10n.t('Now ↔ After unfold'),
    confirm: () => l10n.t('Confirm unfold'),
    working: () => l10n.t('Unfolding'),
    done: () => l10n.t('Unfolded. The model sees the steps again.'),
  },
}

export const WORDING: Record<Target['kind'], Wording> = { ...MOVES, revert: MOVES.recall }

export const SCOPES: Record<Scope, () => string> = {
  both: () => l10n.t('Conversation and files'),
  chat: () => l10n.t('Conversation only'),
  files: () => l10n.t('Files only'),
}

export function extent({ messages: { removed, restored }, rows }: Plan): string {
  const written = rows.filter(({ ticked }) => ticked).length
  return dotted(
    removed > 0 && l10n.t('{0} out', messageCount(removed)),
    restored > 0 && l10n.t('{0} back', messageCount(restored)),
    written > 0 ? fileCount(written) : l10n.t('no file changes'),
  )
}
