# shellcheck shell=bash disable=SC2034,SC2154 # Variables for the tests, and from bats's `run`.
# Shared by the GPU suites. They run on the machine itself, since the sandbox would hide the driver.
# libraries.bats describes the GPU_* variables.

load ../real/common

GPU_FIXTURES=$SOURCE/tests/gpu/fixtures
EXIT_UNAVAILABLE=77

# soname LIBRARY GENERATION
soname() {
    case $1-$2 in
    libcufft-*) echo "$1.so.$(($2 - 1))" ;;
    libcusolver-1[23] | libcusparse-13) echo "$1.so.$(($2 - 1))" ;;
    *) echo "$1.so.$2" ;;
    esac
}

# no_gpu REASON
no_gpu() {
    [[ -n ${GPU_REQUIRED:-} ]] || skip "$1"
    echo "GPU_REQUIRED is set, but: $1"
    return 1
}

# use_libraries GENERATION PACKAGE...: sets $LIBRARIES to a directory that holds them.
use_libraries() {
    local packages=("${@:2}")
    LIBRARIES=${GPU_TOOLKIT:-$WORK/cuda-$1}
    if [[ -z ${GPU_TOOLKIT:-} ]]; then
        package_libs "$LIBRARIES" "${packages[@]/%/-$1}"
    elif ! compgen -G "$LIBRARIES/libcublas.so.*" >/dev/null; then
        echo "GPU_TOOLKIT has no cuBLAS: $LIBRARIES"
        return 1
    elif [[ ! -e $LIBRARIES/libcublas.so.$1 ]]; then
        skip "GPU_TOOLKIT is not CUDA $1"
    fi
}

# with_libraries [NAME=VALUE...] CMD...: cudashim looks in $LIBRARIES first, and has only the
# test's own rules.
with_libraries() {
    touch "$WORK/rules.conf"
    env CUDASHIM_CONFIG="$WORK/rules.conf" CUDASHIM_SEARCH="$LIBRARIES" CUDASHIM_LOG_LEVEL=info \
        CUDASHIM_LOG_TO=stderr XDG_CACHE_HOME="$WORK/cache" "$@"
}

# needs_missing SONAME: a real copy anywhere on the machine wins over a newer major.
needs_missing() {
    if LIBRARIES=$WORK/nowhere with_libraries CUDASHIM_SUBSTITUTE=no "$CUDASHIM" explain "$1" \
        >/dev/null 2>&1; then
        skip "this machine has its own $1, so nothing would be substituted"
    fi
}

# remapped REQUESTED TARGET: the last run's log says that REQUESTED became $LIBRARIES/TARGET.
remapped() {
    local file
    file=$(sed -n "s/^cudashim: $1 -> \(.*\) (.*/\1/p" <<<"$stderr")
    [[ $file -ef $LIBRARIES/$2 ]] || {
        echo "$1 became '$file', not $LIBRARIES/$2"
        return 1
    }
}

# Sets $PROGRAMS to what `prepare` built.
use_programs() {
    PROGRAMS=${GPU_PROGRAMS:-$BATS_RUN_TMPDIR/gpu-programs}
    [[ -z ${GPU_PROGRAMS:-} ]] || return 0
    (
        flock 9
        [[ -e $PROGRAMS.done ]] || "$SOURCE/tests/gpu/prepare" "$PROGRAMS"
        touch "$PROGRAMS.done"
    ) 9>"$PROGRAMS.lock"
}

# needs_gpu GENERATION
needs_gpu() {
    use_programs
    run --separate-stderr "$PROGRAMS/11/generation"
    ((status != EXIT_UNAVAILABLE)) || no_gpu "$output"
    ((status == 0))
    ((output >= $1)) || no_gpu "this driver and GPU run nothing newer than CUDA $output"
}
