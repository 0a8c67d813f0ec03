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

# download_packages FOLDER PACKAGE...: with all that they depend on, into FOLDER/archives. apt keeps
# its state there too, so that apt_options can name another suite or processor than the machine's.
apt_options=()
download_packages() {
    local apt=(apt-get -qq -o "Dir::State=$1" -o "Dir::State::status=$1/status" -o "Dir::Cache=$1"
        -o "APT::Sandbox::User=$(id -un)" -o Acquire::Languages=none -c "$1/settings"
        "${apt_options[@]}")
    rm -rf "$1"
    mkdir -p "$1"/{lists,archives}/partial
    touch "$1/status"
    # The hooks of an update refresh the machine's own caches.
    echo '#clear APT::Update;' >"$1/settings"
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends "${@:2}"
}

# unpack_packages FOLDER: unpacks the files that standard input names.
unpack_packages() {
    local link
    mkdir -p "$1"
    xargs -d '\n' -P "$(nproc)" -I{} dpkg-deb --extract {} "$1"
    # Packages link to absolute paths, which would lead out of the folder.
    while read -r link; do
        ln -sfnr "$1$(readlink "$link")" "$link"
    done < <(find "$1" -type l -lname '/*')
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

# run_tests FOLDER [CTEST OPTION...]: tests/CMakeLists.txt explains the slots.
run_tests() {
    local status=0 slots=$((3 * $(nproc) + 1))
    ctest --test-dir "$@" --parallel $slots --output-on-failure --no-tests=error || status=$?
    grep -ah '^SKIP: ' "$1/Testing/Temporary/LastTest.log" || true
    return $status
}
