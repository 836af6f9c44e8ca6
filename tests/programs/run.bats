#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# Programs that care how they are started work under `cudashim run` as they do without it.

load ../real/common

# stops_in_cublas BUILT_FOR INSTALLED
stops_in_cublas() {
    build app cublas.c "cublas-$1" -g -l:"libcublas.so.$1"
    toolkit "cublas-$2"
    debug=(gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'break main' -ex run
        -ex 'break cublasGetProperty' -ex continue -ex backtrace -ex delete -ex continue "$WORK/app")
    fails_with "libcublas.so.$1: cannot open" sandbox timeout 60 "${debug[@]}"

    succeeds sandbox timeout 60 "$CUDASHIM" run -- "${debug[@]}"
    logged 1 "libcublas.so.$1 -> $TOOLKIT/libcublas.so.$2 *"
    count_is 1 'Breakpoint 1, main () at *cublas.c:*' <<<"$output"
    count_is 1 '#0 * in cublasGetProperty () from *' <<<"$output"
    count_is 1 "$2" <<<"$output"
    contains "$output" "exited normally"
}

# musl's loader reads LD_PRELOAD too. The shim must let the program start, and then do nothing,
# though a glibc program would get this cuBLAS. Sets $MUSL to the command, and $PLAIN to its output.
musl_program() {
    musl-gcc -o "$WORK/opener" "$SOURCE/tests/programs/musl.c"
    contains "$(readelf --program-headers "$WORK/opener")" "interpreter: /lib/ld-musl-"
    toolkit cublas-12
    succeeds shimmed "${PROBE[@]}" "print(major('libcublas.so.12'))"
    logged 1 "libcublas.so.12 -> $TOOLKIT/libcublas.so.12 *"

    cc -shared -nostdlib -o "$WORK/plugin.so" -xc /dev/null
    MUSL=("$WORK/opener" "$WORK/plugin.so" libcublas.so.12)
    succeeds sandbox "${MUSL[@]}"
    [ "${lines[0]}" = "$WORK/plugin.so: loaded" ]
    contains "${lines[1]}" "libcublas.so.12: No such file"
    [ "${lines[*]:2}" = "spawned replaced" ]
    PLAIN=$output
}

# as_alone CMD...
as_alone() {
    succeeds "$@"
    [ "$output" = "$PLAIN" ]
    [ -z "$stderr" ]
}

# Its workers are started through /proc/self/exe. The page's script runs in one of them.
@test "Chromium runs a page's script in its workers" {
    # shellcheck disable=SC2034 # For sandbox.
    SANDBOX_ARGS=(--unshare-net --unshare-pid --tmpfs /dev/shm)
    mkdir -p "$ROOT/etc"
    cp -RL /etc/{chromium.d,fonts} "$ROOT/etc"
    # Chromium's own sandbox does not start as root. The second way has no zygote to fork workers from.
    browser=(chromium --headless --no-sandbox --disable-gpu --disable-background-networking
        --disable-component-update --no-first-run
        --dump-dom 'data:text/html,<script>document.write("<p>" + 6 * 7 + "</p>")</script>')
    for workers in --enable-logging=stderr --no-zygote; do
        succeeds sandbox timeout 60 "${browser[@]}" "$workers"
        contains "$output" "<p>42</p>"

        succeeds sandbox timeout 60 "$CUDASHIM" run -- "${browser[@]}" "$workers"
        contains "$output" "<p>42</p>"
        count_is 0 '*cudashim*' <<<"$stderr"
        count_is 0 '*Network service crashed*' <<<"$stderr"
    done
}

@test "gdb stops in a program, and in the cuBLAS that run supplies to it" {
    stops_in_cublas 12 12
}

@test "gdb stops in a program for cuBLAS 12 that run gives 13" {
    stops_in_cublas 12 13
}

@test "a musl program is unchanged under the preload" {
    musl_program
    as_alone shimmed "${MUSL[@]}"
}

@test "a musl program is unchanged as the command of run" {
    musl_program
    as_alone sandbox "$CUDASHIM" run -- "${MUSL[@]}"
}

@test "a musl program is unchanged when a shell under run starts it" {
    musl_program
    as_alone sandbox "$CUDASHIM" run -- sh -c '"$@"; exit' sh "${MUSL[@]}"
}
