# shellcheck shell=bash disable=SC2034,SC2154 # Variables are set by `run`, and set for the tests.
# One machine for all the tests of a file, with a request for each way through the shim.

# shellcheck source=tests/lib/standin.bash
source "$(dirname "${BASH_SOURCE[0]}")/../lib/standin.bash"

FIXTURES=$SOURCE/tests/stress/fixtures
LIBS=/opt/cuda/lib64
APP=/opt/app
HOST=$APP/host
# Only a hang takes this long.
PATIENCE=(timeout -s KILL "${STRESS_TIMEOUT:-200}")

# In the form that fixtures/host.c takes. A real cuFFT 11 must win over the nearer cuFFT 12.
REFUSED=libcudnn.so.8,libcudnn.so.8
LINKED=$APP/module.so,call_cublasCreate_v2,$LIBS/libcublas.so.13
ELSEWHERE=libcufft.so.11,cufftCreate,/opt/cuda-12/lib64/libcufft.so.11
GUARDED=libcudart.so.12,cudaMalloc,$LIBS/libcudart.so.13
NEWER=libcublas.so.12,cublasCreate_v2,$LIBS/libcublas.so.13
RESCUED=(
    "$LINKED" "$ELSEWHERE" "$GUARDED" "$NEWER"
    "libcurand.so,curandGetVersion,$LIBS/libcurand.so.10"
    "$APP/nested.so,nested,$LIBS/libcusparse.so.12"
)
UNTOUCHED=(
    "$APP/plain.so,plain,$APP/plain.so"
    "libabsent.so.1,libabsent.so.1"
    "$APP/absent.so,$APP/absent.so"
)
# These are found through the host's RUNPATH.
PRIVATE=(
    "libprivate.so.1,plain,$APP/private/libprivate.so.1"
    "libplugin.so.1,call_cufftCreate,/opt/cuda-12/lib64/libcufft.so.11"
)
REQUESTS=("$REFUSED" "${RESCUED[@]}" "${UNTOUCHED[@]}" "${PRIVATE[@]}")
REMAPS=6 # that those requests make in all

furnish() {
    local cuda=$ROOT$LIBS app=$ROOT$APP name
    library "$cuda/libcublasLt.so.13" \
        --code 'int cublasLtMatmulPreferenceSetAttribute(void *object, int attribute) { return 0; }'
    library "$cuda/libcublas.so.13" --needs "$cuda/libcublasLt.so.13" --runpath "\$ORIGIN"
    library "$cuda/libcudart.so.13" --exports cudaMemAdvise
    for name in libcufft.so.12 libcurand.so.10 libcusparse.so.12 libcudnn.so.9; do
        library "$cuda/$name"
    done
    library "$ROOT/opt/cuda-12/lib64/libcufft.so.11"
    rules test.conf <<<$'[libcudart.so.12]\nuse = libcudart.so.13'

    library "$T/sdk/libcublas.so.11"
    library "$app/module.so" --needs "$T/sdk/libcublas.so.11" --imports cublasCreate_v2
    library "$app/plain.so" --exports plain
    library "$app/nested.so" --link "$FIXTURES/nested.c" --link -ldl
    library "$app/private/libprivate.so.1" --exports plain
    library "$app/private/libplugin.so.1" --imports cufftCreate \
        --needs "$ROOT/opt/cuda-12/lib64/libcufft.so.11"
    build_host "${COMPILER[@]}"
}

# build_host COMPILER [OPTION...]
build_host() {
    "$1" -g -O1 "$FIXTURES/host.c" -o "$ROOT$HOST" -pthread -ldl \
        -Wl,--enable-new-dtags,-rpath,$APP/private "${@:2}"
}

# Call from setup(). Each test gets its own copy of a machine that is furnished once.
stress_setup() {
    local original=$BATS_RUN_TMPDIR/stress-root
    standin_setup
    if [[ -d $original ]]; then
        cp -a "$original" "$ROOT"
    else
        furnish
        cp -a "$ROOT" "$T/copy" && mv -T "$T/copy" "$original"
    fi
}

# needs PROGRAM...: skips the test unless the sandbox has them.
needs() {
    local name
    for name; do
        sandbox which "$name" >/dev/null || skip "needs $name"
    done
}

# needs_sanitizer COMPILER SANITIZER
needs_sanitizer() {
    "$1" "-fsanitize=$2" -x c -o /dev/null - <<<'int main(void) { return 0; }' ||
        skip "needs $1 with -fsanitize=$2"
}

needs_ptrace() {
    needs strace
    sandbox strace -o /dev/null true || skip "tracing processes is not permitted here"
}

# build_shim FILE COMPILER [OPTION...]: another build of the shim. An option may be a source file.
build_shim() {
    local inih
    read -ra inih <<<"$(pkg-config --static --cflags --libs inih)"
    python3 "$SOURCE/tools/tables.py" "$SOURCE/conf" "$T/tables.c"
    "${@:2}" -g -O1 -D_GNU_SOURCE -DCUDASHIM_VERSION='"0"' -shared -fPIC -fvisibility=hidden -I"$SOURCE/src" \
        "$T/tables.c" "$SOURCE"/src/{base,elf,config,loader,python,cuda,plan,shim}/*.[cS] \
        -Wl,--version-script="$SOURCE/src/shim/exports.map" "${inih[@]}" -ldl -o "$1"
}

# succeeds [NAME=VALUE...] CMD...: runs it under the shim, where it must exit with 0.
succeeds() {
    run --separate-stderr sandbox "${PATIENCE[@]}" env LD_PRELOAD="$SHIM" "$@"
    printf 'status %s\n%s\n%s\n' "$status" "$output" "$(tail -n 25 <<<"$stderr")"
    [[ $status == 0 ]]
}

# harmless [NAME=VALUE...] CMD...: it succeeds without the shim, and prints the same with it.
harmless() {
    SHIM='' succeeds "$@" || return
    local expected=$output expected_log=$stderr
    succeeds "$@" && [[ $output == "$expected" && $stderr == "$expected_log" ]]
}

# host [NAME=VALUE...] SCENARIO COUNT [REQUEST...]: by default with all of $REQUESTS.
host() {
    local variables=()
    while [[ $1 == [A-Z]*=* ]]; do
        variables+=("$1")
        shift
    done
    (($# > 2)) || set -- "$@" "${REQUESTS[@]}"
    succeeds "${variables[@]}" "$HOST" "$@" && [[ -z $output ]]
}

# remapped COUNT [LOG]: the log, by default the last run's, has that many remaps.
remapped() {
    [[ $(grep -c '^\(.* exe=.* \)\?cudashim: .* -> ' <<<"${2-$stderr}") == "$1" ]]
}

# chain LENGTH HIDDEN: cuSOLVER at the head of that many libraries, each needing the next. The first
# HIDDEN of them have no RUNPATH, so that each is a rescue within a rescue.
chain() {
    local i needs=()
    "${COMPILER[@]}" -c -x c /dev/null -o "$T/empty.o"
    for ((i = $1 - 1; i > 0; i--)); do
        ld -shared -soname "libchain$i.so.1" -o "$ROOT$LIBS/libchain$i.so.1" "$T/empty.o" "${needs[@]}"
        needs=("$ROOT$LIBS/libchain$i.so.1")
        ((i <= $2)) || needs+=(--enable-new-dtags -rpath "\$ORIGIN")
    done
    library "$ROOT$LIBS/libcusolver.so.12" --link "-Wl$(printf ,%s "${needs[@]}")" \
        --link "-Wl,-rpath-link,$ROOT$LIBS"
}
