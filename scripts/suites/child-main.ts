// The process that `runInChild` starts: `child-main.ts <suite> <file for the tally>`.
import { writeFileSync } from 'node:fs'
import { mocha } from './mocha.ts'

const [suite = '', tallyFile = ''] = process.argv.slice(2)
writeFileSync(tallyFile, JSON.stringify(await mocha(suite)))
process.exit()
