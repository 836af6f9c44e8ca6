#!/usr/bin/env bats
# After a rescue, the process is as if that library had been installed.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

setup() {
    standin_setup
}

LIBS=/opt/cuda/lib64

# after_rescue WORD...: /opt/needy.so is rescued, and then the words follow.
after_rescue() {
    try mode "${RESCUE_MODE:-now}" open /opt/needy.so mode now "$@" &&
        loads /opt/needy.so /opt/needy.so && logs " -> $LIBS/"
}

# /opt/needy.so lacks nvJitLink. Two modules ship one, and /opt/a/newer.so needs more of it.
packages() {
    library "$ROOT$LIBS/libnvJitLink.so.12" --exports nvJitLinkVersion
    library "$ROOT/opt/needy.so" --needs "$ROOT$LIBS/libnvJitLink.so.12" --imports nvJitLinkVersion
    library "$ROOT/opt/a/lib/libnvJitLink.so.12" --exports nvJitLinkVersion,__nvJitLinkCreate_12_9
    OWN=(--needs "$ROOT/opt/a/lib/libnvJitLink.so.12" --runpath "\$ORIGIN/lib" --imports nvJitLinkVersion)
    library "$ROOT/opt/a/modest.so" "${OWN[@]}"
    library "$ROOT/opt/a/newer.so" "${OWN[@]}" --imports __nvJitLinkCreate_12_9
}

@test "a later module shares the rescued library, even if it ships a copy" {
    packages
    for WAY in preloaded enabled; do
        after_rescue open /opt/a/modest.so call call_nvJitLinkVersion
        prints "call_nvJitLinkVersion: $LIBS/libnvJitLink.so.12"
        [[ ${#stderr_lines[@]} == 1 ]]
    done
}

@test "a later module that the rescued copy fails gets its own, and the others keep theirs" {
    packages
    for WAY in preloaded enabled; do
        for mode in now now,global now,deepbind; do
            after_rescue mode "$mode" open /opt/a/newer.so call call_nvJitLinkVersion close \
                open /opt/a/newer.so call call___nvJitLinkCreate_12_9 open /opt/needy.so call call_nvJitLinkVersion
            [[ ${lines[2]} == "call_nvJitLinkVersion: /opt/a/lib/libnvJitLink.so.12" ]]
            [[ ${lines[4]} == *"12_9: /opt/a/lib/"* && ${lines[6]} == *": $LIBS/libnvJitLink.so.12" ]]
            [[ $mode == *deepbind ]] || logs "libnvJitLink.so.12 -> /opt/a/lib/libnvJitLink.so.12 (the module's own copy"
        done
    done
}

@test "its constructor runs once, after that of its copy" {
    packages
    try RAN="$T/ran" open /opt/needy.so open /opt/a/newer.so
    logs "the module's own copy"
    [[ $(grep ^/opt/a/ ran) == $'/opt/a/lib/libnvJitLink.so.12\n/opt/a/newer.so' ]]
}

@test "it gets its own siblings too, and what else it lacks" {
    copies $LIBS cublas.so.12 cufft.so.11
    library "$ROOT/opt/needy.so" --needs "$ROOT$LIBS/libcublas.so.12"
    library "$ROOT/opt/a/lib/libcublasLt.so.12"
    library "$ROOT/opt/a/lib/libcublas.so.12" --needs "$ROOT/opt/a/lib/libcublasLt.so.12" --imports cublasLtCreate \
        --exports cublasNewer
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcublas.so.12" --rpath "\$ORIGIN/lib" \
        --needs "$ROOT$LIBS/libcufft.so.11" --imports cublasNewer,cufftCreate \
        --code 'const char *call_cublasLtCreate(void); const char *sibling(void) { return call_cublasLtCreate(); }'
    after_rescue open /opt/a/module.so call sibling call call_cufftCreate
    prints "sibling: /opt/a/lib/libcublasLt.so.12" "call_cufftCreate: $LIBS/libcufft.so.11"
}

@test "so does a module that needs a function which the substitute has lost" {
    copies $LIBS cufft.so.12
    library "$ROOT/opt/a/lib/libcufft.so.11" --exports cufftSetCompatibilityMode
    library "$ROOT/opt/needy.so" --needs "$ROOT/opt/a/lib/libcufft.so.11" --imports cufftCreate
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcufft.so.11" --runpath "\$ORIGIN/lib" \
        --imports cufftCreate,cufftSetCompatibilityMode
    after_rescue open /opt/a/module.so call call_cufftCreate
    prints "call_cufftCreate: /opt/a/lib/libcufft.so.11"
}

@test "past a global rescue that load stays failed, and the log says why" {
    packages
    RESCUE_MODE=now,global after_rescue open /opt/a/newer.so
    prints "/opt/a/newer.so failed: " "undefined symbol: __nvJitLinkCreate_12_9"
    logs "not replaced by /opt/a/lib/libnvJitLink.so.12: the loaded one is global"
}

@test "so it does if the module ships no copy, or the program loaded the first one itself" {
    packages
    cp "$ROOT/opt/a/newer.so" "$ROOT/opt/bare.so"
    after_rescue open /opt/bare.so
    prints "/opt/bare.so failed"
    logs "a copy that is loaded cannot be replaced"
    try open "$LIBS/libnvJitLink.so.12" open /opt/a/newer.so
    refuses /opt/a/newer.so
}

@test "and if it is cuDNN, whose copies would open each other's parts" {
    for dir in $LIBS /opt/a/lib; do
        copies "$dir" cudnn{,_{graph,ops,cnn,adv,heuristic,engines_precompiled,engines_runtime_compiled}}.so.9
    done
    library "$ROOT/opt/needy.so" --needs "$ROOT$LIBS/libcudnn.so.9"
    library "$ROOT/opt/a/lib/libcudnn.so.9" --exports cudnnNewer
    library "$ROOT/opt/a/module.so" --needs "$ROOT/opt/a/lib/libcudnn.so.9" --imports cudnnNewer --runpath "\$ORIGIN/lib"
    after_rescue open /opt/a/module.so
    prints "/opt/a/module.so failed"
    logs "the two copies would open each other's parts"
}

@test "a library outside CUDA that a rescued module ships is loaded once, as OpenMP runtimes must be" {
    copies $LIBS cufft.so.11
    for name in a b; do
        library "$ROOT/opt/$name/libomp.so" --version none --exports threads
    done
    library "$ROOT/opt/needy.so" --needs "$ROOT/opt/a/libomp.so" --needs "$ROOT$LIBS/libcufft.so.11" --runpath /opt/a
    library "$ROOT/opt/b/module.so" --needs "$ROOT/opt/b/libomp.so" --imports threads --runpath "\$ORIGIN"
    after_rescue open /opt/b/module.so call call_threads
    prints "call_threads: /opt/a/libomp.so"
}

# runtime DIR FUNCTIONS: a library that stands for libstdc++. The loader's path has one.
runtime() {
    library "$ROOT$1/libruntime.so.6" --version none --exports "$2"
}

# The executable has a runtime of its own, as in a conda environment. Arguments are for cuFFT.
two_runtimes() {
    runtime /opt/system which,newer
    runtime /opt/env/lib which
    RUNTIME=(--needs "$ROOT/opt/system/libruntime.so.6" --imports which --runpath "\$ORIGIN")
    library "$ROOT$LIBS/libcufft.so.11" "${RUNTIME[@]}" "$@"
    library "$ROOT/opt/needy.so" --needs "$ROOT$LIBS/libcufft.so.11"
    opener app --rpath /opt/env/lib
    OPENER=$T/app
}

# gets_runtime DIR NAME: after a rescue of NAME, that is the one runtime.
gets_runtime() {
    try LD_LIBRARY_PATH=/opt/system RAN="$T/ran" open "$2" call call_which
    logs "libcufft.so.11 -> " && prints "call_which: $1/libruntime.so.6" &&
        [[ $(grep libruntime ran) == "$1/libruntime.so.6" ]] && rm ran
}

@test "a supplied library gets the executable's own runtime, whatever its RUNPATH" {
    two_runtimes
    gets_runtime /opt/env/lib libcufft.so.11
    gets_runtime /opt/env/lib /opt/needy.so
}

@test "so does the module that is rescued" {
    two_runtimes
    library "$ROOT$LIBS/libcufft.so.11"
    library "$ROOT/opt/needy.so" "${RUNTIME[@]}" --needs "$ROOT$LIBS/libcufft.so.11"
    gets_runtime /opt/env/lib /opt/needy.so
}

@test "unless that runtime is too old for any of them" {
    two_runtimes --imports newer
    library "$ROOT/opt/needy.so" "${RUNTIME[@]}" --needs "$ROOT$LIBS/libcufft.so.11"
    gets_runtime /opt/system libcufft.so.11
    gets_runtime /opt/system /opt/needy.so
}

@test "or the library ships one" {
    two_runtimes
    runtime $LIBS which
    try open libcufft.so.11 call call_which
    prints "call_which: $LIBS/libruntime.so.6"
}
