import { clarityCases } from './cases/clarity.ts'
import { partCases } from './cases/parts.ts'
import { recallCases } from './cases/recall.ts'
import { unsavedCases } from './cases/unsaved.ts'
import { useWorkbench } from './fixture.ts'

// An editor is slow to start, so these cases share one.
describe('the installed extension', () => {
  const shared = useWorkbench()
  recallCases(shared)
  partCases(shared)
  unsavedCases(shared)
  clarityCases(shared)
})
