
# Tab completion for claude-safe, and for any alias for it.
_claude_safe() {
  local word meaning
  local -a found
  while IFS=$'\t' read -r word meaning; do
    found+=("${word//:/\\:}${meaning:+:$meaning}")
  done < <({program} --complete-words -- "${(@Q)words[2,CURRENT]}" 2>/dev/null)
  if (( $#found )); then _describe -V claude-safe found; else compset -P '--*='; _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }
compdef _claude_safe claude-safe claude-safe.js
