# Corners of glibc's loader in which a plan made from files could differ from what really happens.
# shellcheck disable=SC2030,SC2031,SC2034,SC2154 # Variables are shared with `run` and the sandbox.

load common

setup() {
    stress_setup
    # What this finds through its RUNPATH is planned for before glibc has tried.
    CALLER=$T/caller
    opener "$CALLER" --runpath "$T/plugins"
}

@test "a module linked with -z nodefaultlib still gets its libraries from the cache" {
    library "$ROOT/opt/cached/libcufft.so.11"
    echo /opt/cached >"$ROOT/etc/ld.so.conf"
    sandbox ldconfig -X
    library "$T/plugins/libplugin.so" --link -Wl,-z,nodefaultlib --imports cufftCreate \
        --needs "$ROOT/opt/cached/libcufft.so.11"
    harmless "$CALLER" open libplugin.so call call_cufftCreate
}

@test "a chain of dependencies past the limit loads in silence if glibc can load it" {
    chain 70 0
    library "$T/plugins/libplugin.so" --needs "$ROOT$LIBS/libcusolver.so.12" --runpath "$LIBS"
    harmless "$CALLER" open libplugin.so
}

@test "a loaded library keeps each name by which glibc has found it" {
    library "$T/sdk/libcufft.so" --version none
    library "$T/own/libcufft.so.11" --version none
    ln -s libcufft.so.11 "$T/own/libcufft.so"
    library "$T/first.so" --needs "$T/sdk/libcufft.so" --runpath "$T/own"
    library "$T/plugins/libplugin.so" --needs "$T/sdk/libcufft.so" --imports cufftCreate
    harmless "$CALLER" open "$T/own/libcufft.so.11" open "$T/first.so" \
        open libplugin.so call call_cufftCreate
}

@test "a module that is loaded already is not checked again under another name" {
    library "$T/sdk/libcufft.so.11" --exports cufftNewer
    library "$T/own/libcufft.so.11"
    library "$T/plugins/libplugin.so.1" --needs "$T/sdk/libcufft.so.11" --imports cufftNewer \
        --runpath "$T/own" --link -Wl,-z,lazy
    ln -s libplugin.so.1 "$T/plugins/libplugin.so"
    harmless "$CALLER" mode lazy open libplugin.so.1 mode now open libplugin.so
}

@test "a filter's symbols count as the library's own" {
    library "$T/sdk/libcufft.so.11" --exports cufftNewer
    library "$ROOT/opt/cuda-12/lib64/libcufft.so.11" --exports cufftNewer
    library "$T/own/libextra.so" --version libcufft.so.11 --exports cufftNewer
    library "$T/own/libcufft.so.11" --link -Wl,--auxiliary,libextra.so --runpath "$T/own"
    library "$T/plugins/libplugin.so" --needs "$T/sdk/libcufft.so.11" --imports cufftNewer \
        --runpath "$T/own"
    harmless "$CALLER" open libplugin.so call call_cufftNewer
}

@test "a module is rescued although another file of its name is loaded" {
    library "$T/other/module.so" --soname libother.so
    library "$T/plugins/module.so" --needs "$ROOT$LIBS/libcufft.so.12"
    succeeds LD_LIBRARY_PATH="$T/plugins" "$OPENER" open "$T/other/module.so" open module.so
    loads module.so "$T/plugins/module.so"
}

@test "an alias can be made after the main thread has ended" {
    program "$T/orphan" --link -ldl --link -pthread --imports start --code '
        #include <dlfcn.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include <unistd.h>
        static void *work(void *first) {
            pthread_join((pthread_t)first, NULL);
            while (access("/proc/self/exe", F_OK) == 0) usleep(1000);
            exit(!dlopen("/opt/app/module.so", RTLD_NOW));
        }
        const char *start(void) {
            pthread_t thread;
            pthread_create(&thread, NULL, work, (void *)pthread_self());
            pthread_exit(NULL);
        }'
    succeeds "$T/orphan"
    remapped 1
}

# unreachable FUNCTION WORD...: after the opener's words, dlsym does not lead to the real FUNCTION.
unreachable() {
    run --separate-stderr shimmed sh -c '"$@"; exit 0' - "$OPENER" "${@:2}" call "$1"
    echo "$output$stderr"
    [[ $stderr == *" /opt/cuda/lib64/"* && $output != *"$1: /"* ]]
}

@test "a changed argument of a sibling's function is refused through the handle of a substitute" {
    program "$T/setter" --link -ldl --imports statuses --code '
        #include <dlfcn.h>
        #include <stdlib.h>
        const char *statuses(void) {
            static char text[99];
            void *handle = dlopen(getenv("NAME"), RTLD_NOW);
            int (*set)(void *, int) = dlsym(handle, "cublasLtMatmulPreferenceSetAttribute");
            sprintf(text, "%d %d", set(NULL, 1), set(NULL, 13));
            return text;
        }'
    for name in libcublas.so.11 "$APP/module.so"; do
        succeeds NAME="$name" "$T/setter"
        [[ $output == "0 15" ]]
    done
}

@test "a changed function is not reached by asking for a file's full name" {
    library "$ROOT$LIBS/libcudart.so.13" --exports cudaGraphInstantiate
    rules <<<$'[libcudart.so.11*]\nuse = libcudart.so.13'
    unreachable cudaGraphInstantiate open libcudart.so.11.0
    unreachable cudaGraphInstantiate open libcudart.so.11.8.89
}

@test "a changed function is not reached through a module, or a second handle" {
    library "$T/sdk/libcudart.so.12"
    library "$T/old.so" --needs "$T/sdk/libcudart.so.12" --imports cudaMalloc
    unreachable cudaMemAdvise open "$T/old.so"
    unreachable cudaMemAdvise open libcudart.so.12 open "$T/old.so"
    unreachable cudaMemAdvise open "$T/old.so" mode now,noload open libcudart.so.12
}

@test "a weak import of a changed function is not bound to it" {
    library "$T/sdk/libcudart.so.12" --exports cudaMemAdvise
    library "$T/weak.so" --needs "$T/sdk/libcudart.so.12" --code '
        __attribute__((weak)) const char *cudaMemAdvise(void);
        const char *advise(void) { return cudaMemAdvise ? cudaMemAdvise() : "absent"; }'
    unreachable advise open "$T/weak.so"
}

@test "a rule for a link's name does not lift the guards of a caller that names its major" {
    opener "$CALLER" --string libcudart.so.12
    rules <<<$'[libcudart.so*]\nuse = libcudart.so.13'
    OPENER=$CALLER unreachable cudaMemAdvise open libcudart.so
}
