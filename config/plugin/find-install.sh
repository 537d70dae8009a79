# Sets $__node and $__package, and fails if either cannot be found. An upgrade may have moved both since this file was
# written, and an editor's PATH may have no Node. So after the recorded places it tries PATH, and then the usual ones.
__find_install() {
  __node=__NODE__ __package=__PACKAGE__
  [ -x "$__node" ] && [ -f "$__package/dist/main.cjs" ] && return
  set -- "$__node" "$(command -v claude-safe)" "$(command -v node)" /opt/homebrew/bin/ /usr/local/bin/ /usr/bin/ \
    "${HOME:-}"/.nvm/versions/node/*/bin/ "${HOME:-}"/.local/share/fnm/aliases/default/bin/ "${HOME:-}"/.volta/bin/
  for __place; do
    # A relative entry of PATH would let a project supply the program.
    case $__place in /*) ;; *) continue ;; esac
    if [ ! -f "$__package/dist/main.cjs" ] && __link=$(readlink -f "${__place%/*}/claude-safe"); then
      # A release from before this file could not do what is asked of it.
      [ ! -f "${__link%/bin/*}/config/plugin/find-install.sh" ] || __package=${__link%/bin/*}
    fi
    if [ ! -x "$__node" ]; then
      case $("${__place%/*}/node" --version </dev/null) in v[2-9][0-9].*) __node=${__place%/*}/node ;; esac
    fi
  done 2>/dev/null
  [ -x "$__node" ] && [ -f "$__package/dist/main.cjs" ]
}
