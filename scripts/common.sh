# Sourced by the scripts beside it: installs packages and builds, from the top of the source tree.
# shellcheck shell=bash
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
# bpftool lives in sbin, which Debian leaves off a user's PATH.
PATH=$PATH:/usr/sbin:/sbin

step() {
    printf '\n== %s\n' "$*"
}

die() {
    echo "$0: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    local package=$1 command=$2
    [ -n "$command" ] && command -v "$command" >/dev/null && return
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed
}

# A list may have a companion for this machine's processor, such as test.x86_64.
list_packages() {
    local list
    for list in "$@"; do
        cat "scripts/packages/$list"
        [ ! -e "scripts/packages/$list.$(uname -m)" ] || cat "scripts/packages/$list.$(uname -m)"
    done | grep -v '^#' | sort -u
}

# install_packages LIST...: installs what is missing of the lists in scripts/packages/.
install_packages() {
    command -v apt-get >/dev/null ||
        die "this is not Debian: install the equivalents of scripts/packages/, then run cmake"
    local package command missing=()
    while read -r package command; do
        is_installed "$package" "$command" || missing+=("$package")
    done < <(list_packages "$@")
    [ ${#missing[@]} -gt 0 ] || return 0

    step "Installing Debian packages: ${missing[*]}"
    [ "$(id -u)" = 0 ] || command -v sudo >/dev/null ||
        die "no sudo here; as root, run: apt-get install ${missing[*]}"
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends \
        "${missing[@]}" >/dev/null
}

# configure FOLDER [CMAKE OPTION...]: a folder that exists keeps its generator.
configure() {
    CMAKE_GENERATOR=Ninja cmake --log-level=WARNING -B "$@" >/dev/null
}

# build FOLDER [TARGET...]: shows the compiler's messages, and progress only on a terminal.
build() {
    local command=(cmake --build "$1" --parallel "$(nproc)" --target "${2:-all}" "${@:3}")
    if [ -t 1 ]; then "${command[@]}"; else "${command[@]}" | sed '/^\[[ 0-9/%]*\]/d'; fi
}

# run_tests FOLDER [CTEST OPTION...]
run_tests() {
    local status=0
    ctest --test-dir "$@" --parallel "$(nproc)" --output-on-failure --no-tests=error || status=$?
    grep -ah '^SKIP: ' "$1/Testing/Temporary/LastTest.log" || true
    return $status
}
