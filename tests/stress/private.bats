# A later module's own copy, for which the shim reorders glibc's list and may use RTLD_DEEPBIND.
# shellcheck disable=SC2154 # Variables are set by `run`.

load common

OWN=/opt/own/lib/libcusparse.so.11
WORDS=(mode global open /opt/needy.so mode lazy open /opt/own/module.so call call_cusparseCreate close
    open /opt/own/module.so open libm.so.6 open /opt/own/module.so call cusparseCreate)

setup() {
    standin_setup
    library "$ROOT$LIBS/libcusparse.so.12"
    library "$ROOT$OWN"
    library "$ROOT/opt/own/module.so" --needs "$ROOT$OWN" --imports cusparseCreate --runpath "\$ORIGIN/lib"
    library "$ROOT/opt/needy.so" --needs "$ROOT$OWN" --imports cusparseCreate
}

keeps_its_own() {
    prints "call_cusparseCreate: $OWN" $'\n'"cusparseCreate: $OWN"
}

@test "under AddressSanitizer, which forbids RTLD_DEEPBIND, in the program and in the shim" {
    needs_sanitizer gcc address
    opener app --link -fsanitize=address
    succeeds ./app "${WORDS[@]}"
    keeps_its_own
    SHIM=$T/libcudashim.so
    build_shim "$SHIM" gcc -fsanitize=address "$SOURCE/tests/fuzz/redzones.c" "@$SOURCE/tests/fuzz/redzones.link"
    succeeds ./app "${WORDS[@]}"
    keeps_its_own
}

@test "under valgrind" {
    needs valgrind
    succeeds valgrind -q --error-exitcode=9 --suppressions="$FIXTURES/glibc.supp" "$OPENER" "${WORDS[@]}"
    keeps_its_own
}

@test "gdb stops in it" {
    needs gdb
    needs_ptrace
    succeeds gdb -nx -batch -iex 'set debuginfod enabled off' -ex 'set breakpoint pending on' \
        -ex 'break cusparseCreate' -ex run -ex continue -ex continue --args "$OPENER" "${WORDS[@]}"
    prints "cusparseCreate () from $OWN" "exited normally"
    [[ $stderr != *Corrupted* ]]
}

@test "threads that walk the list meanwhile see each object once" {
    program walker --link -D_GNU_SOURCE --link -ldl --link -pthread --imports work --code '
        #include <dlfcn.h>
        #include <link.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include <string.h>
        static int count(struct dl_phdr_info *info, size_t size, void *seen) {
            *(int *)seen += strstr(info->dlpi_name, "needy") || strstr(info->dlpi_name, "so.12");
            return 0;
        }
        static void *walk(void *unused) {
            for (int seen = 0;; seen = 0)
                if (dl_iterate_phdr(count, &seen), seen != 2) abort();
        }
        const char *work(void) {
            pthread_t thread;
            dlopen("/opt/needy.so", RTLD_NOW | (getenv("GLOBAL") ? RTLD_GLOBAL : 0));
            pthread_create(&thread, 0, walk, 0);
            for (int i = 0; i < 200; i++) {
                void *module = dlopen("/opt/own/module.so", RTLD_LAZY);
                if (!strstr(((const char *(*)(void))dlsym(module, "call_cusparseCreate"))(), "/own/")) abort();
                dlclose(module);
                if (dlopen("/opt/own/lib/libcusparse.so.11", RTLD_LAZY | RTLD_NOLOAD)) abort();
            }
            return "done";
        }'
    succeeds ./walker
    succeeds GLOBAL=yes ./walker
}

@test "without /proc it is kept, except past a global rescue, where the log says so" {
    # shellcheck disable=SC2034 # For the sandbox.
    SANDBOX_ARGS=(--tmpfs /proc)
    library "$ROOT$LIBS/libcusparse.so.11"
    succeeds "$OPENER" mode now "${WORDS[@]:2}"
    keeps_its_own
    succeeds "$OPENER" "${WORDS[@]}"
    logs "/opt/own/module.so cannot be given its own libraries: /proc is not mounted"
}
