// Commands that make an interactive bash save its state, and go back to it. They use builtins only, as bash 3.2 has
// them. A state lies in a variable of that shell, so no secret in its environment leaves it.

/** Bash's own variables are read-only or change by themselves. The last two patterns are DSH's and ours. */
const LEFT_ALONE =
  'BASH*|COMP_*|DIRSTACK|EPOCH*|EUID|FUNCNAME|GROUPS|HISTCMD|LINENO|PIPESTATUS|PPID|PWD|RANDOM|SECONDS|SHELLOPTS|SRANDOM|UID|_|__dsh_*|__rewind_*'

/** Defines a function that runs its arguments once for each other variable, and stops at the first failure. */
const EACH_VARIABLE = `__rewind_each() { local __rewind_name; while IFS= read -r __rewind_name; do case $__rewind_name in ${LEFT_ALONE}) ;; *) "$@" "$__rewind_name" || return;; esac; done < <(compgen -v); }`

/** What `restoring` prints once all of the state is back. */
export const RESTORED = 'rewind:restored'

export function saving(slot: string): string {
  const variable = `__rewind_state_${slot}`
  // `shopt` comes first, as it decides how functions are parsed.
  const definitions = '$(shopt -p; umask -p; alias -p; declare -f; __rewind_each declare -p)'
  // A subshell has options of its own, so these are read outside it.
  const options = `set -o \${SHELLOPTS//:/ -o }`
  const folder = `$(printf 'builtin cd -- %q && OLDPWD=%q' "$PWD" "\${OLDPWD-}")`
  return `${EACH_VARIABLE}; ${variable}="${definitions}\n${options}\n${folder}"; export -n ${variable}`
}

/** Runs after `saving`. It fails if the shell has no such state, if a variable is read-only, or if the folder is gone. */
export function restoring(slot: string): string {
  const variable = `__rewind_state_${slot}`
  return [
    `[ -n "\${${variable}-}" ]`,
    'set +aeCfux +o pipefail',
    '__rewind_each unset -v',
    'unalias -a',
    'unset -f $(compgen -A function)',
    `eval "$${variable}"`,
    // In two parts, since a program that waits for input may echo this command.
    `printf '%s:%s\\n' ${RESTORED.replace(':', ' ')}`,
  ].join(' && ')
}
