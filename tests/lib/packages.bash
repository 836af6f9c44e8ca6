# shellcheck shell=bash
# Real libraries and programs, pinned by name in packages.txt. Each is installed on first use, once,
# into a cache outside the checkout; several processes may ask at the same time. Wheels are for
# $PYTHON, which needs pip (the pinned programs have wheels for 3.11); conda packages need
# micromamba. Delete $PACKAGES at any time to get the space back.

PACKAGES=${XDG_CACHE_HOME:-$HOME/.cache}/cudashim-dev/packages
PINS=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)/packages.txt
PYTHON=/usr/bin/python3

# package_from_SOURCE DIR RELEASE...
package_from_pip() {
    "$PYTHON" -m pip install --quiet --no-cache-dir --no-compile --no-deps --only-binary :all: \
        --root-user-action ignore --target "$@"
}

# The solver wants a driver for a CUDA build, even with --no-deps.
package_from_conda() {
    CONDA_OVERRIDE_CUDA=13 CONDA_PKGS_DIRS=$1.download micromamba create --yes --no-deps \
        --override-channels --channel conda-forge --prefix "$@" && rm -rf "$1.download"
}

# package_dir NAME
# Prints the package's directory: a site-packages for wheels, a prefix for conda. Read only.
package_dir() {
    local name source releases pin=() dir
    while read -r name source releases; do
        # shellcheck disable=SC2206 # The releases are words.
        [[ $name != "$1" ]] || pin=("$source" "${pin[@]:1}" $releases)
    done <"$PINS"
    if ((${#pin[@]} == 0)); then
        echo "$PINS has no package '$1'" >&2
        return 1
    fi

    dir=$PACKAGES/$1-$(sha256sum <<<"${pin[*]}" | head -c 8)
    mkdir -p "$PACKAGES"
    (
        flock 9
        [[ ! -e $dir.done ]] || exit 0
        rm -rf "$dir"
        "package_from_${pin[0]}" "$dir" "${pin[@]:1}" >&2 && touch "$dir.done"
    ) 9>"$dir.lock" && echo "$dir"
}

# package_scratch
# Prints a new directory on the cache's file system, where hard links work. The caller removes it.
package_scratch() {
    mkdir -p "$PACKAGES"
    mktemp -d "$PACKAGES/scratch.XXXXXX"
}

# The functions below write under a package_scratch directory. What they put there are hard links
# into the cache: remove or replace such a file, never change it.

# package_link DIR NAME...
# Merges the packages into DIR, laid out as their installer would have.
package_link() {
    local name dir
    mkdir -p "$1"
    for name in "${@:2}"; do
        dir=$(package_dir "$name") && cp -alf "$dir/." "$1" || return
    done
}

# package_libs DIR NAME...
# Puts only the packages' versioned libraries into DIR, side by side and without .so links, as a
# runtime image has them.
package_libs() {
    local name dir
    mkdir -p "$1"
    for name in "${@:2}"; do
        dir=$(package_dir "$name") &&
            find "$dir" -name 'lib*.so.*' -exec cp -alf -t "$1" {} + || return
    done
}

# package_venv DIR NAME...
# Makes DIR a virtual environment that holds the packages and no pip, and prints its site-packages.
package_venv() {
    local site
    "$PYTHON" -m venv --without-pip "$1" && site=$(echo "$1"/lib/python*/site-packages) &&
        package_link "$site" "${@:2}" && echo "$site"
}
