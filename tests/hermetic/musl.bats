#!/usr/bin/env bats
# musl's loader reads LD_PRELOAD too.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
    if cross_compiling || ! command -v musl-gcc >/dev/null; then
        skip "needs musl-gcc"
    fi
    library "$CUDA/libcufft.so.11"
}

@test "a musl program starts under the preload, and gets no rescue" {
    musl-gcc -o opener "$SOURCE/tests/lib/opener.c" -DRTLD_DEEPBIND=0 '-Ddlvsym(handle, name, version)=0'
    expected=$(sandbox ./opener open libcufft.so.11 open libc.so)
    run -0 shimmed ./opener open libcufft.so.11 open libc.so
    [[ $output == "$expected" && $output == "libcufft.so.11 failed"* ]]
}

@test "under run it starts, and starts others in each way" {
    musl-gcc -o starter "$BATS_TEST_DIRNAME/fixtures/starter.c"
    for function in execv execvp posix_spawn fexecve; do
        shim run -- env ./starter $function "$OPENER" open libcufft.so.11
        loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
        [[ ${#stderr_lines[@]} == 1 ]]
    done
}
