# shellcheck shell=bash
# Runs commands on a machine that has no CUDA, no driver, no rules and no loader cache, whatever
# this one has. A test furnishes that machine by creating files under $ROOT: $ROOT/opt/cuda appears
# as /opt/cuda, $ROOT/etc/ld.so.cache as the cache, $ROOT/sys/module/nvidia/version as the driver.

SOURCE=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=${BUILD:-$SOURCE/build}
SHIM=$BUILD/libcudashim.so
CUDASHIM=$BUILD/cudashim
export SOURCE BUILD SHIM CUDASHIM

# Adds to $mounts the directory $1: what the test put there, over what the host has there.
sandbox_graft() {
    local entry path
    for entry in "$ROOT$1"/{*,.[!.]*} "$1"/*; do
        path=$1/${entry##*/}
        case $path in
        # The host's are hidden.
        /etc | /opt | /sys | /run | /proc | /dev | /usr/local | /usr/lib64-nvidia | /usr/lib/wsl | \
            /usr/lib/cudashim.d)
            [[ $entry == "$path" ]] || mounts+=(--bind "$entry" "$path") ;;
        *)
            if [[ $entry == "$path" && -e $ROOT$path ]]; then
                continue
            elif [[ -L $entry ]]; then
                mounts+=(--symlink "$(readlink "$entry")" "$path")
            elif [[ -d $ROOT$path && -d $path ]]; then
                sandbox_graft "$path"
            elif [[ -e $entry ]]; then
                mounts+=(--bind "$entry" "$path")
            fi
            ;;
        esac
    done
}

# sandbox [NAME=VALUE...] CMD...
# The environment holds PATH, HOME ($ROOT/../home) and the given variables, nothing else. The array
# SANDBOX_ARGS adds options for bwrap.
sandbox() {
    local ROOT=${ROOT:-${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/root} mounts=() file
    local home=${ROOT%/*}/home
    [[ -d $home && -d $ROOT/sys ]] || mkdir -p "$ROOT"/{etc,opt,run,usr/local,sys} "$home"

    sandbox_graft ""
    for file in alternatives passwd group nsswitch.conf hosts resolv.conf ssl pip.conf; do
        mounts+=(--ro-bind-try "/etc/$file" "/etc/$file")
    done
    for file in /usr/lib{/*-linux-gnu,64}/lib{cuda,cublas,cudnn,cufft,cusparse,nvidia-ml,nvrtc}*.so*; do
        [[ ! -f $file || -L $file || $file == *cudashim* ]] || mounts+=(--ro-bind /dev/null "$file")
    done
    # /proc/driver holds the host's driver version.
    bwrap --dev /dev --proc /proc --tmpfs /proc/driver "${mounts[@]}" --die-with-parent \
        "${SANDBOX_ARGS[@]}" env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$home" "$@"
}

# shimmed [NAME=VALUE...] CMD...: the same, with the shim preloaded.
shimmed() {
    sandbox LD_PRELOAD="$SHIM" "$@"
}
