# shellcheck shell=bash
# Completion for cudashim(1). Subcommands and options are read from its help.

_cudashim() {
    local cudashim=${COMP_WORDS[0]} command=${COMP_WORDS[1]} word=${COMP_WORDS[COMP_CWORD]} words
    local previous=${COMP_WORDS[COMP_CWORD - 1]}

    if ((COMP_CWORD == 1)); then
        words="$("$cudashim" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p') --help --version"
    elif [[ $command == run && ($COMP_CWORD == 2 || $previous == --) ]]; then
        words=$(compgen -c -- "$word")
    elif [[ $command == fix && $previous == --store ]]; then
        compopt +o default -o dirnames 2>/dev/null
    elif [[ $command != run && ($previous == --driver || $previous == --gpu) ]]; then
        compopt +o default 2>/dev/null
    elif [[ $command == enable || $command == disable || ($word == -* && $command != run) ]]; then
        compopt +o default 2>/dev/null
        words="$("$cudashim" "$command" --help 2>/dev/null | sed -n 's/^  \(--[a-z-]*\).*/\1/p') --help"
    elif [[ $command == explain && $previous != --for ]]; then
        words=$("$cudashim" list | sed -n 's/^. \(lib[[:alnum:]._-]*\) .*/\1/p' | sort -u)
    fi
    mapfile -t COMPREPLY < <(compgen -W "${words:-}" -- "$word")
}

complete -o default -F _cudashim cudashim
