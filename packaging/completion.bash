# Completion for stubscope and stubscoped. Commands and options come from the programs' --help.
# shellcheck shell=bash

# Offers each line of standard input that begins with the current word. Symbols are other people's
# text, so they are quoted and never pass through `compgen -W`, which would expand them.
_stubscope_offer() {
    local line
    while IFS= read -r line; do
        printf -v line %q "$line"
        [[ $line == "$cur"* ]] && COMPREPLY+=("$line")
    done
    __ltrim_colon_completions "$cur"
}

_stubscope_options() {
    _stubscope_offer < <("$@" --help 2>/dev/null |
        sed -nE 's/^ +(-., )?(--[a-z-]+).*/\2/p')
}

_stubscope_symbols() {
    local i target=()
    for ((i = 2; i < cword - 1; i++)); do
        case ${words[i]} in -p | --pid | --socket) target+=("${words[@]:i:2}") ;; esac
    done
    _stubscope_offer < <("${words[0]}" list --json "${target[@]}" 2>/dev/null |
        sed -nE 's/.*"symbol":"([^"\\]*)".*/\1/p')
}

_stubscope() {
    local cur prev words cword
    _init_completion -n : || return
    if ((cword == 1)); then
        _stubscope_offer < <("${words[0]}" --help | sed -nE 's/^  ([a-z]+) .*/\1/p')
    elif [[ $prev == -p || $prev == --pid ]]; then
        _pids
    elif [[ $cur == -* ]]; then
        _stubscope_options "${words[@]:0:2}"
    elif [[ $prev == --socket ]]; then
        _filedir
    elif [[ $prev == --publish ]]; then
        _stubscope_offer < <(printf '%s\n' erlang julia php python qemu ruby)
    elif [[ $prev == --dir || $prev == --root || $prev == --source-path ]]; then
        _filedir -d
    elif [[ $prev == --thread ]]; then
        _stubscope_offer < <(printf '%s\n' application compiler collector runtime)
    elif [[ $prev == --code-cache ]]; then
        _stubscope_offer < <(printf '%s\n' image anonymous)
    else
        case ${words[1]} in
        call | disasm | probe | trace) _stubscope_symbols ;;
        generate) _stubscope_offer < <(printf '%s\n' copy adapter) ;;
        agent) _stubscope_offer < <(printf '%s\n' node java) ;;
        attach | detach) _pids ;;
        *) _filedir ;;
        esac
    fi
}

_stubscoped() {
    local cur prev words cword
    _init_completion || return
    case $prev in
    --code-cache) _stubscope_offer < <(printf '%s\n' image anonymous) ;;
    --dir) _filedir -d ;;
    --socket | --attach) _filedir ;;
    *) _stubscope_options "${words[0]}" ;;
    esac
}

complete -F _stubscope stubscope
complete -F _stubscoped stubscoped
