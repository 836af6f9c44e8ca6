#!/usr/bin/env bats
# cudashim run.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# An executable for cuBLAS 11, on a machine with 13.
old_program() {
    library old/libcublas.so.11
    library "$CUDA/libcublasLt.so.13"
    library "$CUDA/libcublas.so.13" --needs "$CUDA/libcublasLt.so.13" --runpath "\$ORIGIN"
    program bin/app --needs old/libcublas.so.11 --imports cublasCreate_v2
    NEW=/usr/local/cuda/lib64/libcublas.so.13
}

@test "an executable linked to an old major starts, by path, by name, by link and as an interpreter" {
    old_program
    run -127 sandbox bin/app
    ln -s bin/app link
    for command in bin/app app ./link; do
        shim PATH="$T/bin" run -- "$command"
        [[ $status == 0 && $output == "$NEW" ]]
        [[ $stderr == "cudashim: libcublas.so.11 -> $NEW (newer major, 500 symbols checked; for app)" ]]
    done
    echo "#!$T/bin/app true" >script && chmod +x script
    shim run ./script
    [[ $output == "$NEW" ]]
}

@test "arguments, the exit status and signals pass through" {
    shim run sh -c 'printf "%s|" "$@"; exit 42' sh --help "a b"
    [[ $status == 42 && $output == "--help|a b|" ]]
    shim run -- sh -c 'kill -TERM $$'
    [[ $status == 143 ]]
    run -127 sandbox "$CUDASHIM" run no-such-command
    prints "no-such-command: No such file"
    shim run "$T"
    [[ $status == 126 ]]
}

@test "the shim is preloaded once, beside what was there" {
    library libmine.so
    library "$CUDA/libcufft.so.11"
    shim LD_PRELOAD="$T/libmine.so" run "$CUDASHIM" run printenv LD_PRELOAD
    [[ $output == "$T/libmine.so:$SHIM:$BUILD/libcudashim-exec.so" ]]
    shim run "$OPENER" open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
}

@test "a command that lacks nothing gets no directory" {
    library mine/libcufft.so.11
    library "$CUDA/libcufft.so.11"
    program app --needs mine/libcufft.so.11 --imports cufftGetVersion
    shim LD_PRELOAD="$T/mine/libcufft.so.11" run ./app '! printenv LD_LIBRARY_PATH'
    [[ $status == 0 && $output == mine/libcufft.so.11 && ! -e home/.cache ]]
    silent
}

@test "a child's own library is not shadowed" {
    old_program
    program other/child --needs old/libcublas.so.11 --imports cublasCreate_v2 --runpath "$T/old"
    shim run bin/app other/child
    [[ ${lines[*]} == "$NEW old/libcublas.so.11" ]]
}

@test "a refusal is explained, and glibc's failure stands" {
    library old/libcudnn.so.8
    library "$CUDA/libcudnn.so.9"
    program app --needs old/libcudnn.so.8
    run -127 sandbox "$CUDASHIM" run ./app
    prints "incompatible ABI" "libcudnn.so.8: cannot open shared object file"
}

@test "min_version beats LD_LIBRARY_PATH and RPATH, for the command alone" {
    library sdk/libcutensor.so.2.5.0 --soname libcutensor.so.2 && ln -s libcutensor.so.2.5.0 sdk/libcutensor.so.2
    library "$CUDA/libcutensor.so.2.6.0" --soname libcutensor.so.2
    program bin/plain --needs sdk/libcutensor.so.2 --imports cutensorGetVersion
    program bin/rpath --needs sdk/libcutensor.so.2 --imports cutensorGetVersion --rpath "$T/sdk"
    library module.so --needs sdk/libcutensor.so.2 --imports cutensorGetVersion --rpath "$T/sdk"
    rules <<<$'[libcutensor.so.2]\nmin_version = 2.6'
    for command in bin/plain bin/rpath; do
        shim LD_LIBRARY_PATH="$T/sdk" run "$command" '! grep cutensor /proc/self/maps'
        [[ $status == 0 && $output == */libcutensor.so.2.6.0 && ${#stderr_lines[@]} == 1 ]]
    done
    shim run "$OPENER" open "$T/module.so" call call_cutensorGetVersion
    prints libcutensor.so.2.6.0
    shim LD_LIBRARY_PATH="$T/sdk" run "$OPENER" open libcutensor.so.2
    loads libcutensor.so.2 /usr/local/cuda/lib64/libcutensor.so.2.6.0

    rm "$CUDA"/*
    shim run bin/rpath
    [[ $status == 1 && -z $output ]]
    logs "below min_version 2.6"
    shim run "$OPENER" open "$T/module.so"
    refuses "$T/module.so"
}

@test "-lcuda links against the driver, or else the stub, which the loader never sees" {
    printf 'app: ; echo "int cuInit(); int main() { return !cuInit(); }" | %s -x c - -o app -lcuda\n' "${COMPILER[*]}" >Makefile
    library "$CUDA/stubs/libcuda.so" --soname libcuda.so.1 --version none
    run ! sandbox make
    prints "cannot find -lcuda"
    if cross_compiling; then skip "a cross compiler ignores LIBRARY_PATH"; fi
    shim run -- make
    [[ $status == 0 ]]
    run -127 sandbox "$CUDASHIM" run ./app

    rm -r app "$CUDA/stubs"
    library "$ROOT/usr/lib64-nvidia/libcuda.so.1" --version none
    shim run -- make
    shim run ./app
    [[ $status == 0 ]]
}

@test "many ranks start at once, from one private directory" {
    old_program
    run sandbox CUDASHIM_LOG_LEVEL=off sh -c "for n in \$(seq ${RANKS:-100}); do '$CUDASHIM' run bin/app & done; wait"
    [[ ${#lines[@]} == "${RANKS:-100}" && $(sort -u <<<"$output") == "$NEW" ]]
    [[ $(stat -c %a home/.cache/cudashim) == 700 && $(find home/.cache ! -type d | wc -l) == 1 ]]
}

@test "a home that cannot serve gives way to a private temporary directory, never a shared one" {
    old_program
    mkdir -p tmp open/cudashim && chmod 777 open/cudashim
    for variable in HOME=/proc/none "HOME=$T/with space" "XDG_CACHE_HOME=$T/open"; do
        shim "$variable" TMPDIR="$T/tmp" run bin/app
        [[ $output == "$NEW" && -z $(ls open/cudashim) ]]
    done
    chmod 777 tmp/cudashim-*
    shim HOME=/proc/none TMPDIR="$T/tmp" run bin/app
    [[ $status == 1 ]]
    logs "no private directory"
}
