# Other things that live in a process: sanitizers, debuggers, allocators, wrappers and runtimes.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # Variables are shared with `run` and the sandbox.

load common

setup() {
    stress_setup
    # Behind another wrapper the host's RUNPATH is lost, with or without the shim.
    PUBLIC=("$REFUSED" "${RESCUED[@]}" "${UNTOUCHED[@]}")
}

# sanitized_host COMPILER SANITIZER
sanitized_host() {
    needs_sanitizer "$1" "$2"
    build_host "$1" "-fsanitize=$2"
    host threads 500 "${PUBLIC[@]}"
    remapped "$REMAPS"
}

@test "a program built with gcc's AddressSanitizer" {
    sanitized_host gcc address
}

@test "a program built with clang's AddressSanitizer" {
    sanitized_host clang address
}

# race_free REQUEST...: in several processes, since only the first requests do much.
race_free() {
    needs_sanitizer gcc thread
    build_host gcc -fsanitize=thread
    # The runtime's layout of memory does not allow for every kernel's randomisation.
    sandbox "${PATIENCE[@]}" setarch -R "$HOST" few-threads 9 libabsent.so.1,libabsent.so.1 ||
        skip "ThreadSanitizer does not run here"
    # It says this of any threads that open and close one library, without the shim too.
    echo race:_dl_close_worker >"$T/known"
    for _ in {1..10}; do
        succeeds LD_PRELOAD= TSAN_OPTIONS="suppressions=$T/known" setarch -R env LD_PRELOAD="$SHIM" "$HOST" few-threads 100 "$@" ||
            { head -n 40 <<<"$stderr" && return 1; }
    done
}

@test "gcc's ThreadSanitizer is silent when four threads probe for the driver" {
    race_free libcuda.so.1,libcuda.so.1
}

@test "gcc's ThreadSanitizer is silent when four threads rescue" {
    race_free "$REFUSED" "${RESCUED[@]}"
    remapped "$REMAPS"
}

@test "a program's own AddressSanitizer options are kept" {
    needs_sanitizer gcc address
    gcc -fsanitize=address -o "$T/leaky" -x c - <<<'
        #include <stdlib.h>
        const char *__asan_default_options(void) { return "verify_asan_link_order=0:detect_leaks=0"; }
        int main(void) { for (int i = 0; i < 9; i++) { void *volatile lost = malloc(9); } }'
    harmless "$T/leaky"
}

@test "valgrind finds no error and no leak" {
    needs valgrind
    succeeds valgrind -q --error-exitcode=9 --leak-check=full --errors-for-leak-kinds=definite \
        --suppressions="$FIXTURES/glibc.supp" "$HOST" plain 0 "${REQUESTS[@]}"
    remapped "$REMAPS"
}

debugger=(gdb -nx -batch -iex 'set debuginfod enabled off')

@test "gdb stops in a function that is reached through an alias" {
    needs gdb
    needs_ptrace
    succeeds "${debugger[@]}" -ex 'set breakpoint pending on' -ex 'break cublasCreate_v2' -ex run \
        -ex backtrace -ex delete -ex continue --args "$HOST" plain 0 "$LINKED"
    prints "Breakpoint 1" call_cublasCreate_v2 "exited normally"
}

@test "gdb attaches after an alias was loaded, and its descriptors were reused" {
    needs gdb
    needs_ptrace
    # A debugger that opened the alias's path and found this pipe would wait for ever.
    program "$T/debugged" --link -ldl --imports attach --code '
        #include <dlfcn.h>
        #include <stdlib.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        const char *attach(void) {
            int ends[2];
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
            if (!dlopen("/opt/app/module.so", RTLD_NOW)) exit(1);
            for (int i = 0; i < 8; i++) pipe(ends);
            return "ready";
        }'
    succeeds "$T/debugged" "${debugger[*]::3} -p \$PPID -ex backtrace -ex 'info sharedlibrary'"
    prints "in main" "$LIBS/libcublas.so.13"
}

@test "jemalloc, in either order" {
    local jemalloc
    jemalloc=$("${COMPILER[@]}" -print-file-name=libjemalloc.so.2)
    [[ $jemalloc == /* ]] || skip "needs jemalloc"
    for preload in "$SHIM $jemalloc" "$jemalloc $SHIM"; do
        host LD_PRELOAD="$preload" threads 2000
        remapped "$REMAPS"
    done
}

# beside_wrapper [CC_OPTION]
beside_wrapper() {
    local preload
    "${COMPILER[@]}" -shared -fPIC "$@" "$FIXTURES/wrapper.c" -o "$T/wrapper.so" -ldl
    host LD_PRELOAD="$T/wrapper.so" plain 0 "${UNTOUCHED[@]}"
    for preload in "$SHIM $T/wrapper.so" "$T/wrapper.so $SHIM"; do
        host LD_PRELOAD="$preload" plain 0 "${PUBLIC[@]}"
        remapped "$REMAPS"
        logs "wrapper: $APP/plain.so"
    done
}

@test "another wrapper of dlopen, in either order" {
    beside_wrapper
}

@test "a wrapper of dlopen and dlsym, in either order" {
    beside_wrapper -DDLSYM=0
}

@test "a wrapper whose dlsym answers with its own dlopen, in either order" {
    beside_wrapper -DDLSYM=1
}

@test "a wrapper of file calls that finds the real ones through dlopen" {
    library "$T/files.so" --version none --runpath "$APP" --link -ldl --code '
        #include <dlfcn.h>
        int access(const char *path, int mode) {
            static int (*real)(const char *, int);
            if (!real) real = dlsym(dlopen("libc.so.6", RTLD_LAZY), "access");
            return real(path, mode);
        }'
    host LD_PRELOAD="$SHIM $T/files.so" plain 0
    remapped "$REMAPS"
}

@test "the shim listed twice, and as two files" {
    cp "$SHIM" "$T/copy.so"
    for preload in "$SHIM $SHIM" "$SHIM $T/copy.so"; do
        host LD_PRELOAD="$preload" threads 2000
        remapped "$REMAPS"
    done
}

# hosts CMD...: the program loads a plain library and one that needs a rescue, and is refused a third.
hosts() {
    local addon='void *napi_register_module_v1(void *env, void *exports) { return exports; }'
    library "$T/sdk/libcublas.so.11"
    library "$T/sdk/libcudnn.so.8"
    library "$T/plain.so" --code "$addon"
    library "$T/rescued.so" --code "$addon" --needs "$T/sdk/libcublas.so.11" --imports cublasCreate_v2
    library "$T/refused.so" --needs "$T/sdk/libcudnn.so.8"
    harmless "$@" "$T/plain.so"
    succeeds "$@" "$T"/{plain,rescued,refused}.so
    [[ $output == $'loaded\nloaded\n'*"libcudnn.so.8: cannot open"* ]]
    remapped 1
}

@test "a host in Java" {
    needs java javac
    javac -d "$T" "$FIXTURES/Host.java"
    cp -r /etc/java* "$ROOT/etc"
    hosts java -cp "$T" Host
}

@test "a host in Go" {
    needs go
    sandbox CGO_ENABLED=1 go build -o "$T/host" "$FIXTURES/host.go"
    hosts "$T/host"
}

@test "a host in Rust" {
    needs rustc
    sandbox rustc -o "$T/host" "$FIXTURES/host.rs"
    hosts "$T/host"
}

@test "a host in Node" {
    needs node
    hosts node "$FIXTURES/host.js"
}
