# shellcheck shell=bash
# What the other scripts share: installing packages and building.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build_dir=$(realpath -m "${WARPGAUGE_BUILD:-$root/build}")
strict_dir=$build_dir/strict

declare -A packages=(
    [build]="build-essential cmake pkg-config libevent-dev libjansson-dev libncurses-dev libsqlite3-dev zlib1g-dev
        libnghttp2-dev libssl-dev libyaml-dev libcrypt-dev libpcre2-dev npm"
    [test]="libcmocka-dev python3-pytest python3-pytest-xdist python3-prometheus-client prometheus curl
        tmux chromium chromium-driver python3-selenium
        openssl python3-grpcio python3-yaml python3-cryptography python3-bcrypt"
    [package]="dpkg-dev file"
    [portable]="build-essential cmake pkg-config python3 rpm npm"
    [cross-aarch64]="g++-aarch64-linux-gnu"
    [cross-x86_64]="g++-x86-64-linux-gnu"
    [portable-checks]="qemu-user g++-aarch64-linux-gnu python3-pytest systemd libcap2-bin openssl"
    [delivery]="debootstrap git curl"
    [manuals]="man-db zsh fish systemd"
    [fuzz]="clang libclang-rt-dev"
    [bench]="wrk nginx-light"
    [lint]="libcmocka-dev clang-format clang-tidy shellcheck flake8"
)

say() {
    echo "$0: $*" >&2
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

is_installed() {
    # Node.js from elsewhere brings its own npm, and conflicts with the distribution's.
    if [[ $1 == npm ]] && command -v npm >/dev/null; then return; fi
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|[[:space:]])installed ]]
}

apt_install() {
    local status=0 mask=false
    # The tests start a Prometheus of their own, so keep the package from starting its service.
    if [[ " $* " == *" prometheus "* && -d /run/systemd/system ]] &&
        ! systemctl cat prometheus.service &>/dev/null; then
        mask=true
        as_root systemctl --quiet --runtime mask prometheus.service
    fi
    as_root apt-get update -qq || say "could not update the package lists; using the ones at hand"
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -y --no-install-recommends "$@" || status=$?
    if $mask; then
        as_root systemctl --quiet --runtime unmask prometheus.service
        ((status != 0)) || as_root systemctl --quiet disable prometheus.service
    fi
    return "$status"
}

# install_packages GROUP...: installs what is missing from those groups of $packages.
install_packages() {
    local group package wanted=() missing=()
    for group; do
        read -r -a wanted <<<"${wanted[*]} ${packages[$group]//$'\n'/ }"
    done
    if ! command -v apt-get >/dev/null; then
        say "this system has no apt-get; it needs its own versions of: ${wanted[*]}"
        return
    fi
    for package in "${wanted[@]}"; do
        is_installed "$package" || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)) && ! command -v sudo >/dev/null; then
        say "there is no sudo here; as root, run: apt-get install ${missing[*]}"
        return 1
    fi
    say "installing ${missing[*]}"
    apt_install "${missing[@]}" >&2
}

find_installer() {
    command -v micromamba || command -v mamba || command -v conda || {
        say "needs micromamba, mamba or conda on PATH. Micromamba is a single program that needs" \
            "no root, and the Mamba project's manual shows how to install it; Miniforge has the others."
        return 1
    }
}

# conda_fetch PREFIX ARGUMENT... The stamp is written last, so a fetch cut short is done again.
conda_fetch() {
    local installer stamp=$1/.fetched
    [[ -f $stamp && $(<"$stamp") == "${*:2}" ]] && return
    installer=$(find_installer) || return
    say "fetching into $1"
    rm -rf "$1" # micromamba refuses the empty folder that a failed fetch leaves
    "$installer" create -y -p "$1" --override-channels -c conda-forge "${@:2}" >&2 || return
    echo "${*:2}" >"$stamp"
}

# build DIR CMAKE_OPTION...
build() {
    cmake -S "$root" -B "$1" --log-level=WARNING -DCMAKE_RULE_MESSAGES=OFF \
        -DCMAKE_TARGET_MESSAGES=OFF "${@:2}" >&2 &&
        cmake --build "$1" --parallel "$(nproc)" >&2
}

# One plain build serves both scripts/lint and the tests that cannot run sanitized.
build_strictly() {
    build "$strict_dir" -DWARPGAUGE_WERROR=ON -DWARPGAUGE_TESTS=ON
}
