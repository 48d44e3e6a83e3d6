import { serve } from './remote.ts'
import { ShadowGit } from './shadow-git.ts'

// Starting a program costs more from a large process, so git is started from this small one.
const [folder = '', root = ''] = process.argv.slice(2)
serve(new ShadowGit(folder, root))
