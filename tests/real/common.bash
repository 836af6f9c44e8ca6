# shellcheck shell=bash disable=SC2034,SC2154 # Variables for the tests, and from bats's `run`.
# Shared by the suites on real software. Each test gets an empty machine at $ROOT and a directory
# $WORK, both beside the package cache, so that furnishing them costs only hard links.

bats_require_minimum_version 1.5.0
load ../lib/sandbox
load ../lib/packages

FIXTURES=$SOURCE/tests/real/fixtures
TOOLKIT=/usr/local/cuda/lib64

setup() {
    WORK=$(package_scratch)
    ROOT=$WORK/root
    VENV=
    PROBE=("$PYTHON" "$FIXTURES/probe.py")
}

teardown() {
    printf 'last status: %s\nlast output:\n%s\nlast stderr:\n%s\n' "$status" "$output" "$stderr"
    rm -rf "$WORK"
}

# Furnishing the machine

# toolkit PACKAGE...: in the usual place, with no .so links, and off the loader's path.
toolkit() {
    package_libs "$ROOT$TOOLKIT" "$@"
}

# on_loader_path DIR...
on_loader_path() {
    mkdir -p "$ROOT/etc"
    printf '%s\n' "$@" >>"$ROOT/etc/ld.so.conf"
    sandbox ldconfig -X
}

# venv PACKAGE...: $PROBE then runs in it, without its being activated. Sets $VENV and $SITE.
venv() {
    VENV=$WORK/venv
    SITE=$(package_venv "$VENV" "$@")
    PROBE[0]=$VENV/bin/python
}

# put PATH LINE...
put() {
    mkdir -p "$ROOT${1%/*}"
    printf '%s\n' "${@:2}" >"$ROOT$1"
}

rule() {
    put /etc/cudashim.d/test.conf "$@"
}

kernel_driver() {
    put /sys/module/nvidia/version "$1"
}

# build OUTPUT FIXTURE PACKAGES CC_OPTION...
# Compiles a fixture to $WORK/OUTPUT against PACKAGES (one argument), and then removes those.
build() {
    # shellcheck disable=SC2086 # The packages are words.
    package_libs "$WORK/.build" $3
    cc -fPIC -o "$WORK/$1" "$FIXTURES/$2" -L"$WORK/.build" -Wl,-rpath-link,"$WORK/.build" "${@:4}"
    rm -r "$WORK/.build"
}

# Running

# succeeds CMD...
succeeds() {
    run -0 --separate-stderr "$@"
}

# fails_with TEXT CMD...
fails_with() {
    run ! --separate-stderr "${@:2}"
    contains "$output$stderr" "$1"
}

# rescues TEXT [NAME=VALUE...] CMD...: fails with TEXT without the shim, and succeeds with it.
rescues() {
    fails_with "$1" sandbox "${@:2}"
    succeeds shimmed "${@:2}"
}

# refuses TEXT [NAME=VALUE...] CMD...: fails with TEXT, and the shim adds nothing but its log.
refuses() {
    fails_with "$1" sandbox "${@:2}"
    local plain=$stderr
    fails_with "$1" shimmed "${@:2}"
    diff <(echo "$plain") <(grep -v '^cudashim: ' <<<"$stderr")
    logged 0 '* -> /*'
}

# unchanged [NAME=VALUE...] CMD...: a probe gives the same output and maps the same files with the
# shim as without.
unchanged() {
    succeeds sandbox "$@"
    local plain=$output$stderr
    mv "$WORK/home/mapped" "$WORK/mapped-plain"
    succeeds shimmed "$@"
    diff <(echo "$plain") <(echo "$output$stderr")
    diff "$WORK/mapped-plain" <(grep -v /libcudashim.so "$WORK/home/mapped")
}

# Assertions on the last run

contains() {
    [[ $1 == *"$2"* ]]
}

# count_is N GLOB: that many lines of standard input match.
count_is() {
    local line count=0
    while read -r line; do
        # shellcheck disable=SC2053 # A glob.
        [[ $line != $2 ]] || count=$((count + 1))
    done
    ((count == $1)) || {
        echo "$count lines, not $1, match: $2"
        return 1
    }
}

# logged N GLOB
logged() {
    count_is "$1" "cudashim: $2" <<<"$stderr"
}

# mapped N GLOB: of the libraries that the probe had mapped when it ended.
mapped() {
    count_is "$1" "$2" <"$WORK/home/mapped"
}

# follow_advice: runs the one install command in the last refusal, as it was printed.
follow_advice() {
    local advice
    advice=$(sed -n 's/^cudashim: .* try: //p' <<<"$stderr")
    count_is 1 '* install *' <<<"$advice"
    [[ -z $VENV ]] || "$VENV/bin/python" -m ensurepip
    (
        # shellcheck disable=SC2317 # The advice calls it.
        conda() { CONDA_PKGS_DIRS=$WORK/download micromamba "$@" --yes; }
        PATH=${PYTHON%/*}:$PATH eval "$advice"
    )
}
