/** Scripts that have shown a fault, by what they must do. Both drivers play them. */
export const SCRIPTS: Record<string, string> = {
  "brings back the user's file that went with a folder restored from its backup": `
    agent cp -r src src.bak
    user put src/lib/mine.js u101
    send
    agent rm -rf src && mv src.bak src
    recall 1`,
  'keeps what the user added to a file that the agent made and then deleted': `
    write notes.md: a101
    user add notes.md u102
    send
    agent rm notes.md
    recall 2`,
  'returns to a branch without what the user rejected there': `
    agent sub src/main.js u1 a101; sub src/main.js u6 a102; put junk.txt a103; rm keep.txt
    user sub src/main.js a101 u1; rm junk.txt; put keep.txt u14
    send
    recall 2
    send
    switch 1`,
  'shows a conflict again on each return to the branch that it was left on': `
    agent sub src/main.js u3 a101
    recall 1
    agent sub src/main.js u3 a102
    user sub src/main.js a102 u103
    switch 1
    switch 1
    switch 1`,
}
