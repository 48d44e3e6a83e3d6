// A second process on one store: `hold` keeps a baseline open, and `churn` captures and cleans up until it is killed.
import { writeFileSync } from 'node:fs'
import { noise, Rig } from '../store-rig.ts'

const [task, home, root, seed] = process.argv.slice(2) as [string, string, string, string]
const rig = new Rig(home, root, { maxStoreBytes: 5 << 20 })
await rig.baseline.scan()
rig.content.sync()
console.log('ready 1')
if (task === 'hold') setInterval(() => {}, 1000)
for (let turn = 1; task === 'churn'; turn++) {
  for (let i = 0; i < 4; i++) writeFileSync(rig.at(`${i}.bin`), noise(`${seed} ${turn} ${i}`, 250_000))
  console.log(`turn ${turn};`)
  await rig.turn()
  if (rig.content.overBudget) await rig.cleanUp()
}
