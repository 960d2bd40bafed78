# shellcheck shell=bash
# Fetches a kit: glibc 2.28 and the libraries that the portable packages are built with.
# shellcheck disable=SC2154  # scripts/common.sh sets $root

kit_folder() {
    echo "${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/warpgauge/kit-$1"
}

# debian_fetch FOLDER ARCHITECTURE PACKAGE...: unpacks them there. apt gets lists of its own, so the
# system need not know the architecture.
debian_fetch() {
    local deb folder=$1 stamp=$1/.fetched
    local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "Dir::Cache=$1/apt"
        -o "Dir::State::Lists=$1/apt" -o "Dir::State::Status=$1/apt-status")
    [[ -f $stamp && $(<"$stamp") == "${*:2}" ]] && return
    say "fetching into $folder"
    rm -rf "$folder"
    mkdir -p "$folder/apt/partial"
    touch "$folder/apt-status"
    "${apt[@]}" update >&2 || say "could not fetch every package list; using the ones at hand"
    (cd "$folder" && "${apt[@]}" download "${@:3}") >&2
    for deb in "$folder"/*.deb; do
        dpkg-deb --extract "$deb" "$folder"
    done
    rm -r "$folder"/apt*
    echo "${*:2}" >"$stamp"
}

# fetch_kit ARCH FOLDER
fetch_kit() {
    local platform=linux-${1/x86_64/64}
    # Most builds of SQLite need ICU, which would be the largest library of all. These do not.
    local -A sqlite=([x86_64]=3.54.1=h0737f62_100 [aarch64]=3.52.0=h022381a_0)
    local parts=("sysroot_$platform=2.28" "kernel-headers_$platform" libevent "openssl=3" ncurses zlib
        libzlib "libsqlite=${sqlite[$1]}" libnghttp2 yaml libxcrypt pcre2)
    # Not every mirror of conda-forge has Jansson for Arm. Debian 12's needs only glibc 2.17.
    if [[ $1 == aarch64 ]]; then
        debian_fetch "$2/debian" arm64 libjansson4 libjansson-dev
    else
        parts+=(jansson)
    fi
    CONDA_SUBDIR=$platform conda_fetch "$2/conda" --no-deps "${parts[@]}"
    "$root/deploy/portable/prepare.py" "$1" "$2"
}
