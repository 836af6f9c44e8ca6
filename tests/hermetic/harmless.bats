#!/usr/bin/env bats
# Without anything to rescue, a program cannot tell that the shim is there.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# alike [NAME=VALUE...] CMD...: the output, errors and status are the same with the shim, in
# each of $WAYS.
WAYS=(preloaded enabled both)
alike() {
    local without with WAY
    without=$(sandbox OPENER_ERRNO=1 "$@" 2>&1 || echo "status $?")
    for WAY in "${WAYS[@]}"; do
        with=$(served OPENER_ERRNO=1 "$@" 2>&1 || echo "status $?")
        diff --label absent --label "$WAY" -u <(echo "$without") <(echo "$with")
    done
    output=$without
}

@test "the shim needs only glibc, and exports only what it must" {
    needed=$(readelf -dW "$SHIM" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v -e '^lib\(c\|dl\)\.so' -e '^ld-linux' || true)
    [[ -z $needed ]]
    exports=$(readelf --dyn-syms -W "$SHIM" | awk '$5 == "GLOBAL" && $7 != "UND" {print $NF}' | LC_ALL=C sort | xargs)
    [[ $exports == "PyInit_cudashim_enable __asan_default_options cudashim_enable cudashim_load cudashim_locked dlopen" ]]
    [[ $(readelf -lW "$SHIM" | grep GNU_STACK) != *RWE* ]]
}

@test "the caller's RUNPATH, inherited RPATH and \$ORIGIN all still count" {
    library private/libown.so
    opener pkg/librunpath.so --runpath "\$ORIGIN/../private"
    opener pkg/libplain.so
    library pkg/libparent.so --needs pkg/libplain.so --rpath "\$ORIGIN:$T/private"
    for caller in librunpath.so libparent.so; do
        alike "$OPENER" open "$T/pkg/$caller" via open libown.so open "\$ORIGIN/../private/libown.so"
        [[ $output != *failed* ]]
    done
}

@test "a caller with a RUNPATH does not gain the executable's RPATH" {
    library private/libown.so
    opener app --rpath "$T/private"
    opener libcaller.so --runpath /nowhere
    alike "$T/app" open "$T/libcaller.so" via open libown.so
    prints "libown.so failed"
}

@test "the caller's RUNPATH leads to the variant for this processor" {
    opener app --runpath "$T/lib"
    library lib/libown.so
    for variant in tls glibc-hwcaps/x86-64-v2; do
        mkdir -p "lib/$variant" && cp lib/libown.so "lib/$variant"
        alike "$T/app" open libown.so
        rm -r "lib/${variant:?}"
    done
}

@test "odd requests get glibc's own answer" {
    mkdir dir && echo text >text.so
    alike "$OPENER" open "" open . open / open dir/ open ./text.so open "a:b" open "$(printf 'x%.0s' {1..5000})" \
        open "\$LIB/x" open "\$ORIGIN" open libc.so.6 mode noload open libm.so.6 open libnone.so
    prints "libc.so.6: /"
}

@test "a seeded comparison of layouts, callers and flags finds no difference" {
    RANDOM=${SEED:-1}
    names=(libfoo.so.1 libcufft.so.11 libbar.so)
    dirs=(a b c cached)
    subdirs=("" "" "" "" "" /glibc-hwcaps/x86-64-v2 /tls /x86_64 /aarch64)
    flags=(now lazy "now,global" "lazy,nodelete" "now,deepbind" "lazy,noload")
    for name in "${names[@]}"; do library "made/$name"; done
    library made/user/libbar.so --needs made/libfoo.so.1
    opener run/libcaller.so --runpath "\$ORIGIN/../w/a:$T/w/b"
    opener rpath/libcaller.so --rpath "$T/w/b:\$ORIGIN/../w/c"
    opener plain/libcaller.so
    library heir/libcaller.so --soname libheir.so --needs plain/libcaller.so --rpath "$T/plain:$T/w/a"
    opener bin/runpath --runpath "\$ORIGIN/../w/c"
    opener bin/rpath --rpath "$T/w/a:$T/w/c"
    programs=("$OPENER" "$T/bin/runpath" "$T/bin/rpath")
    callers=("" run rpath plain heir)
    paths=("" "$T/w/b" "$T/w/c:$T/w/a" "w/a" ":$T/w/missing")
    mkdir -p "$ROOT/etc" && echo "$T/w/cached" >"$ROOT/etc/ld.so.conf"
    worked=0 WAYS=(preloaded enabled)

    for ((layout = 0; layout < ${LAYOUTS:-8}; layout++)); do
        rm -rf w
        for _ in {1..9}; do
            name=${names[RANDOM % 3]} dir=w/${dirs[RANDOM % 4]}${subdirs[RANDOM % ${#subdirs[@]}]}
            mkdir -p "$dir"
            if [[ $name == libbar.so ]] && ((RANDOM % 2)); then cp made/user/libbar.so "$dir"; else cp "made/$name" "$dir"; fi
        done
        sandbox ldconfig -X 2>/dev/null
        for _ in {1..10}; do
            words=() caller=${callers[RANDOM % 5]} environment=(LD_LIBRARY_PATH="${paths[RANDOM % 5]}" "${programs[RANDOM % 3]}")
            [[ -z $caller ]] || words=(open "$T/$caller/libcaller.so" via)
            for _ in {1..6}; do
                name=${names[RANDOM % 3]}
                ((RANDOM % 4)) || name=\$ORIGIN/../w/${dirs[RANDOM % 4]}/$name
                words+=(mode "${flags[RANDOM % 6]}" open "$name")
                ((RANDOM % 2)) || words+=(close)
            done
            # A CUDA library that the program cannot see is the shim's to rescue.
            if [[ $(sandbox "${environment[@]}" "${words[@]}" || true) == *$'libcufft.so.11 failed: lib'* ]]; then
                words=("${words[@]//libcufft.so.11/libfoo.so.1}")
            fi
            echo "layout $layout: ${environment[*]} ${words[*]}"
            alike "${environment[@]}" "${words[@]}"
            worked=$((worked + $(grep -c "^[^/].*: .*w/" <<<"$output" || true)))
        done
    done
    ((worked > 50))
}

# The shim reads the loader's lists from an indirect function's resolver, and relies on this.
@test "dlsym holds the loader's lock while it runs a resolver" {
    library other.so
    library locked.so --link -D_GNU_SOURCE --link -ldl --link -pthread --code '
        #include <dlfcn.h>
        #include <pthread.h>
        #include <semaphore.h>
        static sem_t go, going;
        static _Atomic int loaded, loaded_meanwhile = -1;
        static void *rival(void *unused) {
            sem_wait(&go), sem_post(&going);
            loaded = dlopen("./other.so", RTLD_NOW) != NULL;
            return unused;
        }
        static void *resolve(void) {
            sem_post(&go), sem_wait(&going);
            usleep(300000);
            loaded_meanwhile = loaded;
            return rival;
        }
        __attribute__((ifunc("resolve"))) void indirect(void);
        const char *test(void) {
            pthread_t thread;
            sem_init(&go, 0, 0), sem_init(&going, 0, 0);
            pthread_create(&thread, NULL, rival, NULL);
            if (!dlsym(RTLD_DEFAULT, "indirect")) return dlerror();
            pthread_join(thread, NULL);
            return !loaded ? "never loaded" : loaded_meanwhile ? "not held" : "held";
        }'
    WAY=absent try mode global open "$T/locked.so" call test
    prints "test: held"
}
