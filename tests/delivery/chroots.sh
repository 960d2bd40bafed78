# shellcheck shell=bash
# Fresh Debian 12 systems under $work, and a Dockerfile carried out in them.
# shellcheck disable=SC2154,SC2034  # run sets $work and reads $entry_point

declare -a variables=() entry_point=()

# The base system, with this machine's way to reach its package sources.
bootstrap() {
    local file base=$work/base
    debootstrap --variant=minbase bookworm "$base" ${DEBIAN_MIRROR:+"$DEBIAN_MIRROR"} >&2
    for file in /etc/{hosts,resolv.conf,apt/apt.conf,conda} /usr/local/share/ca-certificates; do
        [[ ! -e $file ]] || cp -rL --parents "$file" "$base"
    done
    [[ ! -e ~/.condarc ]] || cp ~/.condarc "$base/root"
    apt-config dump | { grep -iE '^Acquire::(Check-|https?::Proxy)' || true; } \
        >"$base/etc/apt/apt.conf.d/90host"
    # As in Debian's image, no package may start a service.
    printf '#!/bin/sh\nexit 101\n' >"$base/usr/sbin/policy-rc.d"
    chmod +x "$base/usr/sbin/policy-rc.d"
    rm -r "$base"/var/lib/apt/lists/* "$base"/var/cache/apt/archives/*.deb
}

fresh() {
    cp -a "$work/base" "$work/$1"
}

# enter SYSTEM COMMAND...: becomes the command. Its mounts and its processes end with it.
enter() {
    local proxies
    mapfile -t proxies < <(env | grep -iE '^(https?|no)_proxy=')
    # shellcheck disable=SC2016  # the inner shell expands these
    exec unshare --mount --pid --kill-child \
        sh -c 'mount -t proc proc "$1/proc" && exec chroot "$@"' - "$work/$1" \
        env -i HOME=/root PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin \
        "${proxies[@]}" "${variables[@]}" "${@:2}"
}

inside() {
    (enter "$@" </dev/null)
}

# copy FROM TO, as a Dockerfile means it.
copy() {
    mkdir -p "$(dirname "$2")"
    cp -aT "$1" "$2"
}

# begin_stage IMAGE NAME: Debian's image is a fresh system, and micromamba's is this machine's copy.
begin_stage() {
    variables=()
    case $1 in
    debian:12-slim) fresh "$2" ;;
    mambaorg/micromamba:*) copy "$(realpath "$(command -v micromamba)")" "$work/$2/bin/micromamba" ;;
    *) fail "nothing stands in for the image $1" ;;
    esac
}

# run_dockerfile CONTEXT: leaves each stage as a system, the last as "image", and sets $variables
# and $entry_point.
run_dockerfile() {
    local step stage
    while read -r -a step; do
        case ${step[0]:-#} in
        \#* | EXPOSE) ;;
        FROM) stage=${step[3]:-image} && begin_stage "${step[1]}" "$stage" ;;
        COPY)
            if [[ ${step[1]} == --from=* ]]; then
                copy "$work/${step[1]#*=}${step[2]}" "$work/$stage${step[3]}"
            else
                copy "$1/${step[1]}" "$work/$stage${step[2]}"
            fi
            ;;
        RUN) inside "$stage" sh -c "${step[*]:1}" >&2 ;;
        VOLUME) mkdir -p "$work/$stage${step[1]}" ;;
        ENV) variables+=("${step[@]:1}") ;;
        ENTRYPOINT) read -r -a entry_point <<<"$(tr -d '[]",' <<<"${step[*]:1}")" ;;
        *) fail "the Dockerfile's ${step[0]} is not handled here" ;;
        esac
    done <"$1/Dockerfile"
}
