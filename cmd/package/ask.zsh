#compdef ludus-prof
eval "$(ludus-prof completions zsh)"
_ludus-prof "$@"
