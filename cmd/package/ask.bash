# shellcheck shell=bash
eval "$(ludus-prof completions bash)"
