# Sets $node and $package, and fails if either cannot be found. An upgrade may have moved both since this file was
# written, and an editor's PATH may have no Node. So after the recorded places it tries PATH, and then the usual ones.
find_install() {
  node=__NODE__ package=__PACKAGE__
  [ -x "$node" ] && [ -f "$package/dist/main.cjs" ] && return
  set -- "$node" "$(command -v claude-safe)" "$(command -v node)" /opt/homebrew/bin/ /usr/local/bin/ /usr/bin/ \
    "${HOME:-}"/.nvm/versions/node/*/bin/ "${HOME:-}"/.local/share/fnm/aliases/default/bin/ "${HOME:-}"/.volta/bin/
  for place; do
    # A relative entry of PATH would let a project supply the program.
    case $place in /*) ;; *) continue ;; esac
    if [ ! -f "$package/dist/main.cjs" ] && link=$(readlink -f "${place%/*}/claude-safe"); then
      # A release from before this file could not do what is asked of it.
      [ ! -f "${link%/bin/*}/config/plugin/find-install.sh" ] || package=${link%/bin/*}
    fi
    if [ ! -x "$node" ]; then
      case $("${place%/*}/node" --version </dev/null) in v[2-9][0-9].*) node=${place%/*}/node ;; esac
    fi
  done 2>/dev/null
  [ -x "$node" ] && [ -f "$package/dist/main.cjs" ]
}
