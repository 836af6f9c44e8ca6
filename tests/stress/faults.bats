# Whatever fails, the outcome is the right library or a failure, and the next attempt succeeds.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # Variables are shared with `run` and the sandbox.

load common

setup() {
    stress_setup
}

teardown() {
    [[ ! -f $T/log ]] || tail -n 5 "$T/log"
}

# fail_allocations FEWEST [REQUEST...]
fail_allocations() {
    "${COMPILER[@]}" -shared -fPIC "$FIXTURES/scarce.c" -o "$T/scarce.so"
    host LD_PRELOAD="$SHIM $T/scarce.so" CUDASHIM_LOG_TO="$T/log" allocations "$@"
}

@test "each malloc fails in turn" {
    fail_allocations 20 "$REFUSED" "$LINKED" "$ELSEWHERE" "$GUARDED" "$NEWER" "${PRIVATE[@]}"
}

@test "each allocation from an arena fails in turn" {
    SHIM=$T/libcudashim.so
    build_shim "$SHIM" "${COMPILER[@]}" "$FIXTURES/unbatched.c" -Wl,--wrap=arena_take,--wrap=arena_alloc
    for request in "$LINKED" "$ELSEWHERE" "$REFUSED"; do
        fail_allocations 300 "$request"
    done
    grep -q "not rescued: Cannot allocate memory" "$T/log"
}

# fail_calls REQUEST
fail_calls() {
    succeeds "$FIXTURES/each-call" "$HOST" traced 0 "$1"
    ((output > 50))
    logs "not rescued: "
}

@test "each system call of a rescue through an alias fails in turn" {
    needs_ptrace
    fail_calls "$LINKED"
}

@test "a real copy that cannot be read is not taken to be absent" {
    needs_ptrace
    fail_calls "$ELSEWHERE"
}

@test "with few descriptors or none to spare" {
    for spare in 0 1 2 3; do
        host shortage "$spare"
    done
}

@test "without /proc, what needs no alias is rescued and the rest is refused" {
    SANDBOX_ARGS=(--tmpfs /proc)
    host plain 0 "$ELSEWHERE" "$NEWER" "${UNTOUCHED[@]}" "${PRIVATE[@]}" \
        "$APP/module.so,libcublas.so.11" libcudart.so.12,libcudart.so.12
    remapped 2
    logs "/proc is not mounted"
}

@test "on a read-only root, the log falls back to standard error" {
    succeeds CUDASHIM_LOG_TO="$T/log" bwrap --ro-bind / / --proc /proc "$HOST" plain 0 "${REQUESTS[@]}"
    remapped "$REMAPS"
    [[ ! -e $T/log ]]
}

@test "a log on a full disk, or in a FIFO that nobody reads, falls back to standard error" {
    mkfifo "$T/fifo"
    for log in /dev/full "$T/fifo"; do
        host CUDASHIM_LOG_TO="$log" plain 0
        remapped "$REMAPS"
    done
}

@test "standard error may be full, or a closed pipe" {
    succeeds sh -c '"$@" 2>/dev/full' - "$HOST" plain 0 "${REQUESTS[@]}"
    host closed-pipe 0
    host closed-pipe 1
    silent
}

@test "a limit on file size raises no signal" {
    succeeds CUDASHIM_LOG_TO="$T/log" sh -c '(ulimit -f 0 && exec "$@") 2>&1' - \
        "$HOST" plain 0 "$ELSEWHERE" "$APP/module.so,libcublas.so.11"
}

@test "a rule file may be rewritten while it is read" {
    for ((i = 0; i < 300; i++)); do
        echo "[libother$i.so.1]"$'\n'"deny = yes"
    done >"$T/rules"
    # shellcheck disable=SC2016 # For the inner shell.
    succeeds CUDASHIM_LOG_LEVEL=off bash -c 'text=$(<rules)
        while :; do echo "$text" >/etc/cudashim.d/busy.conf; done &
        trap "kill $!" EXIT
        "$@"' - "$HOST" threads 2000 "$REFUSED"
}

# large FILE [OPTION VALUE]...: a library that takes 400 MiB of address space, and little of the disk.
large() {
    library "$@" --code '__attribute__((used)) static char room[400 << 20];'
    truncate -s 400M "$1"
}

@test "a rescue needs little more address space than glibc's load of the same files" {
    local dir limit
    for dir in "$ROOT$LIBS" "$ROOT"/opt/cuda-13.{0,1,2}/lib64; do
        large "$dir/libcublasLt.so.13"
        large "$dir/libcublas.so.13" --needs "$dir/libcublasLt.so.13" --runpath "\$ORIGIN"
    done
    # shellcheck disable=SC2016 # For the inner shell.
    local within=(sh -c 'ulimit -v $(($0 * 1024)) && exec "$@"')
    for ((limit = 800; limit < 900; limit += 2)); do
        ! sandbox "${within[@]}" $limit "$OPENER" open "$LIBS/libcublas.so.13" || break
    done
    ((800 < limit && limit < 900))
    for name in libcublas.so.13 libcublas.so.12 libcublas.so "$APP/module.so"; do
        succeeds "${within[@]}" $((limit + 4)) "$OPENER" open "$name"
    done
    # With these loaded there is no room to map another, as a plan might in order to read it.
    succeeds "${within[@]}" $((limit + 4)) "$OPENER" open "$LIBS/libcublas.so.13" open libcufft.so.11 \
        open "$APP/module.so" call call_cublasCreate_v2
    prints "call_cublasCreate_v2: $LIBS/libcublas.so.13"
}
