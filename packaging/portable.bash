# shellcheck shell=bash
# The toolchain for builds that run on glibc 2.28 and later: this machine's gcc and conda-forge's
# copy of that glibc. Needs micromamba, not root.

CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/cudashim-dev

# cached FUNCTION ARGUMENT...
# Prints a directory that `FUNCTION DIR ARGUMENT...` filled, once for its text and these arguments.
cached() {
    local dir
    dir=$CACHE/$1-$2-$({ declare -f "$1" && echo "$*"; } | sha256sum | head -c 8)
    mkdir -p "$CACHE"
    (
        flock 9
        [[ ! -e $dir.done ]] || exit 0
        rm -rf "$dir"
        "$1" "$dir" "${@:2}" >&2 9>&- && touch "$dir.done"
    ) 9>"$dir.lock" && echo "$dir"
}

# toolchain DIR ARCH
# Leaves DIR/sysroot, the compiler DIR/cc, and DIR/cross.ini for Meson.
toolchain() {
    local dir=$1 arch=$2 triplet=$2-linux-gnu conda
    case $arch in
    x86_64) conda=linux-64 ;;
    aarch64) conda=linux-aarch64 ;;
    *) echo "unknown architecture $arch: use x86_64 or aarch64" && return 1 ;;
    esac

    CONDA_PKGS_DIRS=$dir/conda/download micromamba create --quiet --yes --no-deps \
        --override-channels --channel conda-forge --prefix "$dir/conda/env" \
        "sysroot_$conda=2.28" "kernel-headers_$conda=4.18.0" &&
        mv "$dir/conda/env/$arch-conda-linux-gnu/sysroot" "$dir" &&
        rm -r "$dir/conda" "$dir"/sysroot/usr/{lib64,share}/locale || return

    # With --sysroot alone, a cross compiler still prefers its own glibc.
    cat >"$dir/cc" <<EOS
#!/bin/sh
root=\${0%/*}/sysroot
exec $triplet-gcc --sysroot="\$root" -B"\$root/usr/lib64" -L"\$root/usr/lib64" -L"\$root/lib64" \\
    -nostdinc -iwithprefix include -idirafter "\$root/usr/include" "\$@"
EOS
    cat >"$dir/cross.ini" <<EOS
[binaries]
c = '$dir/cc'
ar = '$triplet-ar'
strip = '$triplet-strip'

[host_machine]
system = 'linux'
cpu_family = '$arch'
cpu = '$arch'
endian = 'little'
EOS
    chmod +x "$dir/cc"
}
