
# Tab completion for claude-safe, and for any alias for it.
function __claude_safe_complete
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct)
    {program} --complete-words -- $words "$current" 2>/dev/null | string match -r '.+'
    or __fish_complete_path "$current" ''
end
complete -c claude-safe -c claude-safe.js -f -k -a '(__claude_safe_complete)'
