# shellcheck shell=bash
# Fresh Debian systems, made by mmdebstrap and kept in the cache.

# shellcheck source=packaging/portable.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/portable.bash"
# shellcheck source=packaging/source.bash
source "$(dirname "${BASH_SOURCE[0]}")/../../packaging/source.bash"

# debian DIR SUITE PACKAGE...
# mmdebstrap does not read this machine's apt settings. A machine whose mirror is a snapshot has
# one that accepts an expired index, and the index of Debian's testing expires within a week.
debian() {
    local check_expiry=true
    eval "$(apt-config shell check_expiry Acquire::Check-Valid-Until/b)"
    mmdebstrap --quiet --variant=apt --aptopt="Acquire::Check-Valid-Until \"$check_expiry\"" \
        --include="${*:3}" "$2" "$1"
}

# debian_builder SUITE: prints a root that can build the project and run the hermetic tests.
debian_builder() {
    cached debian "$1" build-essential meson bats bubblewrap jq bsdutils
}

# upstream_archives DIR SUITE
# The suite's source packages hold, byte for byte, the archives that the wraps name. Meson checks.
upstream_archives() {
    local mirror apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$1/apt"
        -o "Dir::State::Lists=$1/apt/lists" -o "Dir::Cache=$1/apt" -o APT::Sandbox::User=root)
    # shellcheck disable=SC2016 # A field of apt's.
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        "Release: $(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" | sed -n 1p)
    mkdir -p "$1/apt/lists/partial" &&
        echo "deb-src $mirror $2 main" >"$1/apt/sources.list" &&
        "${apt[@]}" update &&
        (cd "$1/apt" && "${apt[@]}" source --download-only libinih jansson) &&
        mv "$1/apt/libinih_59.orig.tar.gz" "$1/inih-r59.tar.gz" &&
        mv "$1/apt/jansson_2.14.orig.tar.gz" "$1/jansson-2.14.tar.gz" &&
        rm -r "$1/apt"
}

# Lets the builds that follow do without the hosts that the wraps name.
use_upstream_archives() {
    MESON_PACKAGE_CACHE_DIR=$(cached upstream_archives trixie) && export MESON_PACKAGE_CACHE_DIR
}

# enter ROOT [BWRAP_OPTION...] CMD...
enter() {
    bwrap --bind "$1" / --dev /dev --proc /proc --chdir / --unshare-pid --die-with-parent \
        --clearenv --setenv PATH /usr/local/bin:/usr/sbin:/usr/bin --setenv HOME /root "${@:2}"
}
