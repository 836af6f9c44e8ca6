#!/usr/bin/env bats
# The ways in for a process that started without the shim: cudashim_enable and cudashim_load.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

setup() {
    standin_setup
}

FFT=/opt/cuda/lib64/libcufft.so.11

@test "a load that failed is rescued once the shim is enabled" {
    copies /opt/cuda/lib64 cufft.so.11 cublas.so.13
    library sdk/libcublas.so.12
    library module.so --needs sdk/libcublas.so.12 --imports cublasCreate_v2
    WAY=absent try open libcufft.so.11 enable "$SHIM" open libcufft.so.11 open "$T/module.so" call call_cublasCreate_v2
    prints "libcufft.so.11 failed" "call_cublasCreate_v2: /opt/cuda/lib64/libcublas.so.13"
    loads libcufft.so.11 $FFT
}

@test "callers are served however they are linked, whether loaded before or after" {
    copies /opt/cuda/lib64 cufft.so.11
    for option in -Wl,-z,lazy -Wl,-z,now,-z,relro -fno-plt -Wl,-z,norelro; do
        opener libcaller.so --link "$option"
        WAY=absent STATUS=0 try mode lazy open "$T/libcaller.so" via enable "$SHIM" open libcufft.so.11
        WAY=enabled STATUS=0 try mode lazy open "$T/libcaller.so" via open libcufft.so.11
    done
    for option in -no-pie -Wl,-z,now,-z,relro; do
        opener app --link "$option"
        OPENER=$T/app WAY=enabled STATUS=0 try open libcufft.so.11
    done
}

@test "what was read-only is so again" {
    opener libcaller.so --link -Wl,-z,now,-z,relro
    library maps.so --code '
        #include <stdio.h>
        #include <string.h>
        const char *protections(void) {
            static char line[999], all[99], flags[9];
            unsigned long begin, end, writable = 0, code = 0;
            for (FILE *maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof(line), maps);)
                if ((strstr(line, "/libc") && !strstr(line, "/libcudashim")) || strstr(line, "/libdl")) {
                    sscanf(line, "%lx-%lx %s", &begin, &end, flags);
                    writable += strchr(flags, 119) ? end - begin : 0;
                    code += strchr(flags, 120) ? end - begin : 0;
                }
            sprintf(all, "%lu writable, %lu of code", writable, code);
            return all;
        }'
    undisturbed open "$T/libcaller.so" open "$T/maps.so" call protections
    [[ $output == *"protections: "[1-9]*" writable, "[1-9]* ]]
}

@test "a caller is served that was loaded by name, as a dependency or by a relative path" {
    copies /opt/cuda/lib64 cufft.so.11
    opener lib/libcaller.so
    library lib/libparent.so --needs lib/libcaller.so --runpath "\$ORIGIN"
    opener app --runpath "\$ORIGIN/lib"
    for name in libcaller.so libparent.so ./lib/libcaller.so; do
        OPENER=$T/app WAY=enabled STATUS=0 try open "$name" via open libcufft.so.11
    done
}

@test "one opened by a name that is not its soname, or with \$ORIGIN, is served" {
    copies /opt/cuda/lib64 cufft.so.11
    opener lib/libcaller.so.1
    ln -s libcaller.so.1 lib/libcaller.so
    opener app --runpath "\$ORIGIN/lib"
    for name in libcaller.so "\$ORIGIN/lib/libcaller.so.1"; do
        UNPREDICTABLE=1 OPENER=$T/app WAY=enabled STATUS=0 try open "$name" via open libcufft.so.11
    done
}

@test "a caller that is closed and opened again is served again" {
    copies /opt/cuda/lib64 cufft.so.11
    library "a directory whose name is a good deal longer/libbelow.so"
    opener libcaller.so --needs "$T"/a*/libbelow.so --runpath "$(echo "$T"/a*)"
    WAY=enabled STATUS=0 try open "$T/libcaller.so" close open "$T/libcaller.so" close open "$T/libcaller.so" via open libcufft.so.11
}

@test "a constructor's dlopen is served" {
    copies /opt/cuda/lib64 cufft.so.11
    library module.so --link -ldl --code '
        #include <dlfcn.h>
        static void *handle;
        __attribute__((constructor)) static void start(void) { handle = dlopen("libcufft.so.11", RTLD_NOW); }
        const char *outcome(void) { return handle ? "loaded" : "failed"; }'
    for WAY in preloaded enabled; do
        UNPREDICTABLE=1 try open "$T/module.so" call outcome
        prints "outcome: loaded"
    done
}

@test "a caller that is loaded with RTLD_DEEPBIND is served, with its RUNPATH" {
    copies /opt/cuda/lib64 cufft.so.11
    library lib/libown.so
    opener libcaller.so --runpath "\$ORIGIN/lib"
    for WAY in preloaded enabled both; do
        for mode in now lazy; do
            STATUS=0 try mode $mode,deepbind open "$T/libcaller.so" via mode now open libown.so open libcufft.so.11
            loads libown.so "$T/lib/libown.so"
        done
    done
}

@test "a pointer to dlopen in a caller's data is served" {
    copies /opt/cuda/lib64 cufft.so.11
    library libcaller.so --link -ldl --code '
        #include <dlfcn.h>
        void *(*table[])(const char *, int) = {dlopen};
        void *opener_open(const char *name, int mode) { void *volatile got = table[0](name, mode); return got; }'
    WAY=enabled STATUS=0 try open "$T/libcaller.so" via open libcufft.so.11
}

@test "enabling twice, through another copy or beside the preload makes one shim" {
    copies /opt/cuda/lib64 cublas.so.13
    cp "$SHIM" copy.so
    for WAY in absent preloaded; do
        try enable "$SHIM" enable "$SHIM" enable "$T/copy.so" open libcublas.so.12 open libcublas.so.12
        loads libcublas.so.12 /opt/cuda/lib64/libcublas.so.13
        [[ $(grep -c '^cudashim: ' <<<"$stderr") == 1 ]]
    done
}

@test "another wrapper of dlopen still sees every load" {
    copies /opt/cuda/lib64 cufft.so.11
    library wrapper.so --version none --link -D_GNU_SOURCE --link -ldl --code '
        #include <dlfcn.h>
        #include <stdio.h>
        void *dlopen(const char *file, int mode) {
            dprintf(2, "wrapper: %s\n", file);
            return ((__typeof__(dlopen) *)dlsym(RTLD_NEXT, "dlopen"))(file, mode);
        }'
    opener libcaller.so
    words=(mode deepbind open libm.so.6 mode now open "$T/libcaller.so" via open libcufft.so.11)
    UNPREDICTABLE=1 WAY=enabled STATUS=0 try LD_PRELOAD="$T/wrapper.so" "${words[@]}"
    logs "wrapper: libm.so.6" "wrapper: $FFT"
    for order in "$SHIM $T/wrapper.so" "$T/wrapper.so $SHIM"; do
        WAY=absent STATUS=0 try LD_PRELOAD="$order" "${words[@]}"
        logs "wrapper: libm.so.6" "wrapper: libcufft.so.11"
    done
}

@test "cudashim_load rescues a name or a module, and the name then holds for glibc" {
    copies /opt/cuda/lib64 cufft.so.11 cublas.so.13
    library sdk/libcublas.so.12
    library module.so --needs sdk/libcublas.so.12 --imports cublasCreate_v2
    for WAY in absent preloaded; do
        try load "$SHIM" libcufft.so.11 load "$SHIM" "$T/module.so" call call_cublasCreate_v2
        loads libcufft.so.11 $FFT
        prints "call_cublasCreate_v2: /opt/cuda/lib64/libcublas.so.13"
        try load "$SHIM" libcublas.so.12 open "$T/module.so" call call_cublasCreate_v2
        prints "call_cublasCreate_v2: /opt/cuda/lib64/libcublas.so.13"
    done
}

@test "cudashim_load enables nothing, and is never taken for a probe" {
    copies /opt/path cublas.so.13
    copies /opt/cuda/lib64 cublas.so.12 cufft.so.11
    opener app --string libcublas.so.12 --string libcublas.so.13
    OPENER=$T/app WAY=absent try LD_LIBRARY_PATH=/opt/path load "$SHIM" libcublas.so.12 open libcufft.so.11
    loads libcublas.so.12 /opt/cuda/lib64/libcublas.so.12
    prints "libcufft.so.11 failed"
}

@test "cudashim_load explains a refusal, even with the log off, and otherwise gives glibc's message" {
    copies /opt/cuda/lib64 cudnn.so.9 cudnn_graph.so.9
    for WAY in absent preloaded; do
        try CUDASHIM_LOG_LEVEL=off load "$SHIM" libcudnn.so.8 load "$SHIM" /opt/absent.so
        prints "libcudnn.so.8 failed: libcudnn.so.8 not replaced by /opt/cuda/lib64/libcudnn.so.9: incompatible ABI" \
            "/opt/absent.so failed: /opt/absent.so: cannot open"
        silent
    done
}
