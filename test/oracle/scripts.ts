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
  'takes back a copy that a recall found gone and a switch brought back': `
    agent sub keep.txt u14 a101
    agent sub keep.txt a101 a103
    agent cp -a src/lib src/lib.bak
    revert 1.2
    agent true
    recall 1
    agent rm -rf src/lib && mv src/lib.bak src/lib
    recall 2.2
    switch 2
    recall 3`,
  "keeps the user's line that a step destroyed, when a forced revert has passed over that step": `
    agent sub keep.txt u14 a101
    user sub keep.txt a101 u102
    send
    agent sub keep.txt u102 a103
    revert 2 exact
    recall 2`,
  'does not double a line that the user has put back by hand': `
    agent put junk.txt a101 a102
    send
    agent echo a103 >> junk.txt
    agent sub junk.txt a102
    user put junk.txt a101 a102 a103
    user sub junk.txt a101 u104
    recall 1`,
  'recalls a file that a revert has brought back in a renamed folder': `
    write src/lib/util.js: u7 a101 u9 u10
    agent rm -rf src/lib
    agent cp -r src src.bak
    agent mv src app
    agent rm -rf src && cp -a src.bak src
    revert 1 file=1
    recall 1`,
  'recalls a change whose revert had nothing to write': `
    agent put junk.txt a101
    send
    agent rm junk.txt
    revert 2.1
    recall 1
    recall 1`,
  'recalls a change that was reverted, recalled and switched back to': `
    agent sub src/lib/util.js u10 a103
    write app: a105 a106
    agent rm app
    revert 1.2
    recall 2.1
    switch 1
    recall 2.3
    recall 1`,
  'removes a folder with the conflict that kept it through a switch and its undo': `
    agent echo a101 >> src/main.js
    agent rm -rf src
    recall 1.2
    user sub src/main.js a101
    switch 1
    undo
    switch 1 tick`,
  'removes a folder with the row that was unticked in an earlier switch': `
    agent sub src/lib/util.js u8
    recall 2.2
    agent cp -a src src.bak
    switch 1 untick=0
    switch 1
    switch 1 tick`,
  'recalls a file that an exact revert has brought back under its old name': `
    agent cp -r src src.bak
    user mkdir -p out
    agent mv src.bak/lib out/lib
    user rm -rf out/lib
    revert 1 file=3 exact
    recall 2`,
  'quarantines a file whose place is taken by a folder that the user has changed': `
    write keep.txt: a101
    user sub keep.txt a101 u106
    agent rm keep.txt; mkdir keep.txt; put keep.txt/index.js a114; put keep.txt/b.js a115
    user sub keep.txt/index.js a114 u116
    recall 2`,
  'keeps an empty folder that the user had made again when a switch came to make it': `
    agent mkdir -p out
    recall 2.1
    user mkdir -p out
    switch 1
    recall 3`,
  'keeps an empty folder that the user had made again when an undo came to bring it back': `
    agent cp -a '文 档' '文 档'.bak
    revert 1 file=4
    agent rm -rf '文 档.bak'
    user mkdir -p '文 档.bak'
    undo
    recall 1`,
  'removes the folders that a switch made only for a recalled file': `
    write src/lib/mine.js: a104 a105
    recall 2
    user rm -rf src
    switch 2
    recall 2`,
  "takes back a folder's mode after the folder came and went with a reverted file": `
    agent rm -rf src
    revert 1
    agent chmod 700 src/lib
    undo
    revert 1.1 file=0
    undo
    switch 1
    recall 3`,
  "makes no folder in the place of an unticked file of the user's": `
    agent rm -rf src/lib
    user echo u102 >> src/lib
    agent rm src/lib
    recall 2 untick=0`,
  'goes on offering an unticked file that a rescued one would need as its folder': `
    agent rm keep.txt; mkdir keep.txt; put keep.txt/index.js a106
    user sub keep.txt/index.js a106 u108
    agent rm -rf keep.txt
    recall 2 untick=3`,
  'recalls the later edit of a file that a revert of a git merge had kept': `
    user git init -q -b main --template=; git add -A; git commit -qm first
    user git checkout -qb side; sub src/main.js u2 u16; git commit -qam side; git checkout -q main
    agent git merge side
    agent sub src/main.js u6
    revert 1.1
    recall 1`,
  'restores exactly a file whose renamed folder was stashed and popped': `
    user git init -q -b main --template=; git add -A; git commit -qm first
    agent put src/lib/util.js a102 a103 a104
    agent mkdir -p out; mv src out/lib
    agent git stash -qu
    agent git stash pop
    recall 1 exact`,
  'names a file that an undo cannot bring back to the branch that the user has made since': `
    user git init -q -b main --template=; git add -A; git commit -qm first
    user git checkout -qb side; sub src/main.js u2 u16; git commit -qam side; git checkout -q main
    agent git checkout -q side
    recall 1
    user git checkout -qb u106
    undo`,
  'undoes the merge of a renamed file that the user had made again': `
    write src/lib/util.js: u7 a101 u9 u10
    agent mv src/lib/util.js src/lib/mine.js
    recall 3
    user put src/lib/mine.js u7 u113 a101 u9 u10
    switch 1
    recall 2
    undo`,
  'recalls an unticked file whose folder two switches have moved file by file': `
    agent mkdir -p out/lib
    agent put out/new.js a109 a110
    agent mv out app
    recall 1.2 untick=1
    recall 1
    undo
    agent put app a112
    switch 2
    switch 1
    recall 2`,
  "rescues the user's file in whose place an exact revert has made a folder": `
    agent rm -rf src/lib; put src/lib a119
    user sub src/lib a119 u122
    agent rm src/lib
    revert 4.1 file=2 hunk=3 exact
    recall 5`,
  'removes a folder with the file in it that a switch had only partly taken back': `
    agent rm -rf src/lib
    recall 1
    agent put src/lib/util.js a111
    user sub src/lib/util.js a111 u7 u8 u9 u10
    agent sub src/lib/util.js u8
    switch 1
    switch 1
    switch 1 exact`,
  "does not rename back a file that has taken a renamed folder's name": `
    agent chmod 700 src/lib
    agent mv src app
    send
    agent rm -rf app; put app a119
    revert 2
    recall 4`,
}
