# shellcheck shell=bash disable=SC2034,SC2154 # Variables for the tests, and from bats's `run`.
# Shared by the suites on real software. Each test gets an empty machine at $ROOT and a directory
# $WORK, both beside the package cache, so that furnishing them costs only hard links.
#
# FULL=1 also runs the tests whose downloads are too large for CI. KEEP=1 leaves each $WORK behind,
# with a script that runs a command on its machine.

bats_require_minimum_version 1.5.0
load ../lib/sandbox
load ../lib/packages

FIXTURES=$SOURCE/tests/real/fixtures
TOOLKIT=/usr/local/cuda/lib64

# The wheels that the pinned PyTorch needs, and PyTorch with them.
CUDA_12=(cudnn-9 {cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-12)
TORCH_12=(torch torch-python "${CUDA_12[@]}")

setup() {
    WORK=$(package_scratch)
    ROOT=$WORK/root
    VENV=
    ACTIVE=()
    PROBE=("$PYTHON" "$FIXTURES/probe.py")
}

teardown() {
    printf 'last status: %s\nlast output:\n%s\nlast stderr:\n%s\n' "$status" "$output" "$stderr"
    if [[ -n $KEEP ]]; then keep; else rm -rf "$WORK"; fi
}

keep() {
    {
        echo '#!/usr/bin/env bash'
        declare -p BUILD ROOT ACTIVE
        echo "source ${SOURCE@Q}/tests/lib/sandbox.bash"
        # shellcheck disable=SC2016 # For the script.
        echo 'sandbox "${ACTIVE[@]}" "$@"'
    } >"$WORK/enter"
    chmod +x "$WORK/enter"
    echo "# kept $WORK; try: $WORK/enter $CUDASHIM check" >&3
}

# only_if_full WHAT: skips a test that downloads WHAT.
only_if_full() {
    [[ -n $FULL ]] || skip "downloads $1; set FULL=1"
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

# venv PACKAGE...: $PROBE then runs in it, without its being activated. Sets $VENV, $SITE,
# and $ACTIVE to the variables that would activate it.
venv() {
    VENV=$WORK/venv
    SITE=$(package_venv "$VENV" "$@")
    PROBE[0]=$VENV/bin/python
    ACTIVE=(VIRTUAL_ENV="$VENV" PATH="$VENV/bin:/usr/sbin:/usr/bin")
}

# conda_env PACKAGE...: the same for a conda environment. Sets $CONDA_ENV and $ACTIVE.
conda_env() {
    CONDA_ENV=$WORK/env
    package_link "$CONDA_ENV" "$@"
    PROBE[0]=$CONDA_ENV/bin/python
    ACTIVE=(CONDA_PREFIX="$CONDA_ENV" PATH="$CONDA_ENV/bin:/usr/sbin:/usr/bin")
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

# A driver that serves every generation, on the loader's path.
working_driver() {
    package_libs "$ROOT/usr/lib64-nvidia" driver-595
    ln -s libcuda.so.1 "$ROOT/usr/lib64-nvidia/libcuda.so"
    on_loader_path /usr/lib64-nvidia
    kernel_driver 595.45.04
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

# contains TEXT PART...
contains() {
    local part
    for part in "${@:2}"; do
        [[ $1 == *"$part"* ]] || return
    done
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

# Prints what the last refusal says to fix.
to_fix() {
    sed -n 's/^cudashim: .*; try: cudashim fix //p' <<<"$stderr"
}

# follow_advice [NAME=VALUE...]: runs the command in the last refusal, with this machine's pip.
# With MINIMAL=1 it spares the download of what a substitute covers.
follow_advice() {
    local settings
    mapfile -t settings < <(env | grep -iE '^(pip_|https?_proxy|no_proxy|ssl_cert|requests_ca)')
    sandbox "${settings[@]}" "$@" "$CUDASHIM" fix --yes ${MINIMAL:+--minimal} "$(to_fix)"
}
