# shellcheck shell=bash
# Fresh Debian systems, made by mmdebstrap and kept in the cache.

# shellcheck source=packaging/portable.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/portable.bash"

# debian DIR SUITE PACKAGE...
debian() {
    mmdebstrap --quiet --variant=apt --include="${*:3}" "$2" "$1"
}

# debian_builder SUITE: prints a root that can build the project and run the hermetic tests.
debian_builder() {
    cached debian "$1" build-essential meson pkg-config libinih-dev libjansson-dev \
        bats bubblewrap jq
}

# enter ROOT [BWRAP_OPTION...] CMD...
enter() {
    bwrap --bind "$1" / --dev /dev --proc /proc --chdir / --unshare-pid --die-with-parent \
        --clearenv --setenv PATH /usr/local/bin:/usr/sbin:/usr/bin --setenv HOME /root "${@:2}"
}
