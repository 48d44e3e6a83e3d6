import type { ReactNode } from 'react'
import { useApp } from './app.ts'
import { FoldDialog } from './fold-dialog.tsx'
import { Dialog } from './modal.tsx'
import { Problem } from './parts.tsx'
import { Preview } from './preview.tsx'
import { StepsDialog } from './steps.tsx'
import { useStore } from './store.ts'

export function Dialogs(): ReactNode {
  const app = useApp()
  const open = useStore(app.dialog)
  const key = JSON.stringify(open)
  switch (open?.kind) {
    case 'preview':
      return <Preview key={key} {...open} />
    case 'steps':
      return <StepsDialog key={key} {...open} />
    case 'fold':
      return <FoldDialog key={key} {...open} />
    case 'refusal':
      return (
        <Dialog title="Rewind" onClose={app.closeDialog}>
          <Problem refusal={open.refusal} />
        </Dialog>
      )
    default:
      return null
  }
}
