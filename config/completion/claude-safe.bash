
# Tab completion for claude-safe, and for claude where that is an alias for it.
_claude_safe() {
  COMPREPLY=()
  [[ $1 != claude || $(alias claude 2>/dev/null) == *claude-safe* ]] || return 0
  local each word meaning words=()
  # bash makes three words of --flag=value.
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do [[ $each == = ]] || words+=("$each"); done
  each=${COMP_WORDS[COMP_CWORD]}
  while IFS=$'\t' read -r word meaning; do
    # Only a list can show meanings: anywhere else they would be typed in.
    [[ ${COMP_TYPE-} == 63 && $meaning ]] && printf -v word '%-14s  %s' "$word" "$meaning"
    [[ $each == --*=* ]] && word=${word#*=}
    COMPREPLY+=("$word")
  done < <({program} --complete-words -- ${words[@]+"${words[@]}"} "${each#=}" 2>/dev/null)
  [[ ${#COMPREPLY[@]} != 1 ]] || COMPREPLY=("${COMPREPLY[0]%% *}")
}
complete -o default -F _claude_safe claude-safe
complete -p claude >/dev/null 2>&1 || complete -o default -F _claude_safe claude
