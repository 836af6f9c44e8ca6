# Threads, processes and hosts that leave the shim little room.
# STRESS_OPERATIONS sets the length of the first test; raise STRESS_TIMEOUT (seconds) with it.

load common

setup() {
    stress_setup
}

@test "32 threads load, rescue and close with no spurious failure" {
    host threads "${STRESS_OPERATIONS:-20000}"
    remapped "$REMAPS"
}

@test "threads that race for the first rescue all get it, and it is logged once" {
    host races 40
    remapped $((40 * REMAPS))
}

@test "a thread that is overtaken between glibc's failure and its rescue gets the library too" {
    library "$T/overtake.so" --version none --link -D_GNU_SOURCE --link -ldl --link -pthread --code '
        #include <dlfcn.h>
        #include <pthread.h>
        static void *rival(void *file) { return dlopen(file, RTLD_NOW); }
        void *dlopen(const char *file, int mode) {
            static int overtaken;
            pthread_t thread;
            void *handle = ((__typeof__(dlopen) *)dlsym(RTLD_NEXT, "dlopen"))(file, mode);
            if (!handle && !overtaken++ && pthread_create(&thread, NULL, rival, (void *)file) == 0)
                pthread_join(thread, NULL);
            return handle;
        }'
    for request in "$LINKED" "$GUARDED" "$ELSEWHERE"; do
        host LD_PRELOAD="$SHIM $T/overtake.so" plain 0 "$request"
        remapped 1
    done
}

@test "no descriptor, signal state or errno changes, and nothing goes to standard output" {
    host plain 0
    remapped "$REMAPS"
    host CUDASHIM_LOG_LEVEL=debug CUDASHIM_LOG_TO="$T/log" plain 0
    silent
    remapped "$REMAPS" "$(<"$T/log")"
}

@test "the host's checks hold for glibc alone, and notice a missing rescue" {
    host LD_PRELOAD= plain 0 "$REFUSED" "${UNTOUCHED[@]}" "${PRIVATE[0]}"
    run ! host LD_PRELOAD= plain 0 "$LINKED"
    prints "libcublas.so.11: cannot open"
}

@test "the constructor of a rescued library has a rescue of its own" {
    library "$ROOT$LIBS/libcusolver.so.12" --link "$FIXTURES/nested.c" --link -ldl \
        --link "-DNAME=\"$APP/module.so\"" --link '-DFUNCTION="call_cublasCreate_v2"'
    host races 10 "libcusolver.so.11,nested,$LIBS/libcublas.so.13" "$LINKED"
    remapped 20
}

@test "a rescue works before main" {
    program "$T/early" --needs "$ROOT$APP/nested.so" --runpath "$APP" --imports nested
    succeeds "$T/early"
    [[ $output == "$LIBS/libcusparse.so.12" ]]
}

@test "a rescue works before libc's own initialisation" {
    program "$T/earliest" --link -ldl --imports nested --code '
        #include <dlfcn.h>
        static void *handle;
        static void first(void) { handle = dlopen("/opt/app/module.so", RTLD_NOW); }
        __attribute__((used, section(".preinit_array"))) static void (*entry)(void) = first;
        const char *nested(void) { return handle ? "loaded" : "failed"; }'
    succeeds "$T/earliest"
    [[ $output == loaded ]]
}

# late NAME: builds $T/late.so, whose destructor opens NAME and prints the outcome.
late() {
    library "$T/late.so" --link -ldl --link "-DNAME=\"$1\"" --code '
        #include <dlfcn.h>
        #include <stdio.h>
        __attribute__((destructor)) static void last(void) {
            puts(dlopen(NAME, RTLD_NOW) ? "opened" : dlerror());
        }'
}

@test "the first rescue may come from a destructor, in dlclose or at exit" {
    late libcudart.so.12
    succeeds "$OPENER" open "$T/late.so" close
    prints opened
    late "$APP/module.so"
    succeeds "$OPENER" open "$T/late.so"
    prints opened
}

# glibc leaves the half-loaded module in its list until dlclose ends, and aborts if asked again.
@test "a destructor's dlopen may fail for want of a dependency" {
    library "$T/sdk/libgone.so.1"
    library "$T/broken.so" --needs "$T/sdk/libgone.so.1"
    late "$T/broken.so"
    harmless "$OPENER" open "$T/late.so" close
    late "$APP/module.so"
    succeeds "$OPENER" open "$T/late.so" close
    [[ ${lines[1]} == opened || ${lines[1]} == "libcublas.so.11: cannot open"* ]]
}

@test "a child forked while other threads are planning can rescue" {
    host forks 100
    remapped $((100 * REMAPS))
}

@test "a thread with a cancellation pending gets through dlopen, and is cancelled afterwards" {
    host CUDASHIM_LOG_TO="$T/log" cancel 0
    remapped "$REMAPS" "$(<"$T/log")"
}

@test "the deepest plan, and one past each limit, fit a 64 KiB stack" {
    local size
    size=$(($(getconf PTHREAD_STACK_MIN) / 1024))
    ((size <= 64)) || skip "no stack can be smaller than $size KiB here"
    host CUDASHIM_LOG_LEVEL=debug stack 64

    chain 64 15
    host CUDASHIM_LOG_LEVEL=debug stack 64 "libcusolver.so.11,cusolverDnCreate,$LIBS/libcusolver.so.12"
    remapped 16
    chain 20 20
    host stack 64 libcusolver.so.11,libcusolver.so.11
    logs "past the limit on candidates"
    chain 70 15
    host stack 64 libcusolver.so.11,libcusolver.so.11
    logs "past the limit of 64 levels"
}

@test "a rescue works on the smallest stack on which glibc's load does" {
    local size deepest=libcusolver.so.11,cusolverDnCreate,$LIBS/libcusolver.so.12
    size=$(($(getconf PTHREAD_STACK_MIN) / 1024))
    host LD_PRELOAD= bare-stack "$size" "${UNTOUCHED[@]}" "${PRIVATE[0]}"
    for request in "${REQUESTS[@]}"; do
        host CUDASHIM_LOG_LEVEL=debug bare-stack "$size" "$request"
    done
    chain 64 15
    host bare-stack "$size" "${REQUESTS[@]}" "$deepest"
    remapped $((REMAPS + 16))
}

@test "constructors run on the caller's stack, even a coroutine's, which glibc does not know" {
    library "$ROOT$APP/hungry.so" --needs "$ROOT$LIBS/libcurand.so.10" --code '
        __attribute__((constructor)) static void fill(void) { volatile char table[2 << 20]; for (int i = sizeof(table); i--;) table[i] = 1; }'
    code='#include <dlfcn.h>
        #include <stdlib.h>
        #include <ucontext.h>
        static void job(void) { exit(!dlopen("/opt/app/hungry.so", RTLD_LAZY)); }
        int main(void) {
            ucontext_t task;
            getcontext(&task);
            task.uc_stack = (stack_t){.ss_sp = malloc(8 << 20), .ss_size = 8 << 20};
            makecontext(&task, job, 0);
            return setcontext(&task);
        }' standin_compile coroutine -ldl
    succeeds ./coroutine
    remapped 1
}

@test "a rescue does not deadlock with a later wrapper of dlopen that has a lock" {
    library liblocked.so --version none --link -D_GNU_SOURCE --link -pthread --code '
        #include <dlfcn.h>
        #include <pthread.h>
        #include <string.h>
        void *dlopen(const char *file, int mode) {
            static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
            void *(*next)(const char *, int) = dlsym(RTLD_NEXT, "dlopen"), *handle;
            pthread_mutex_lock(&lock);
            if (strstr(file, "libm.so")) usleep(50000);
            handle = next(file, mode);
            pthread_mutex_unlock(&lock);
            usleep(100);
            return handle;
        }'
    code='#include <dlfcn.h>
        #include <pthread.h>
        #include <unistd.h>
        static void *other(void *unused) { for (;;) dlopen("libm.so.6", RTLD_NOW); }
        int main(void) {
            pthread_t thread;
            alarm(30);
            pthread_create(&thread, 0, other, 0);
            _exit(!dlopen("/opt/app/module.so", RTLD_NOW) || !dlopen("libcufft.so.11", RTLD_NOW));
        }' standin_compile racer -ldl -pthread
    for _ in 1 2 3; do
        succeeds LD_PRELOAD="$SHIM $T/liblocked.so" ./racer
        remapped 2
    done
}

@test "a host may close every descriptor" {
    host descriptors 0
}

@test "a host may reuse every descriptor" {
    host CUDASHIM_LOG_TO="$T/log" descriptors 40
    remapped "$REMAPS" "$(<"$T/log")"
}
