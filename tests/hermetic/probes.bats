#!/usr/bin/env bats
# Programs that work because a load fails.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

@test "a caller that tries .so and then Windows-style names gets the one copy, quietly" {
    library path/libcublas.so.12
    try LD_LIBRARY_PATH="$T/path" open libcublas64.so open libcublas64_12.so open cublas64_12.dll \
        open libcublas.so open libcublas.so.12
    loads libcublas.so "$T/path/libcublas.so.12"
    loads libcublas.so.12 "$T/path/libcublas.so.12"
    [[ $(grep -c failed <<<"$output") == 3 && ${#stderr_lines[@]} == 1 ]]
}

@test "a caller that names several majors gets for .so the one that it would go on to" {
    library path/libcublas.so.12
    library near/libcublas.so.13
    opener app --string libcublas.so.13 --string libcublas.so.12
    OPENER=$T/app try LD_LIBRARY_PATH="$T/path" CUDASHIM_SEARCH="$T/near" open libcublas.so
    loads libcublas.so "$T/path/libcublas.so.12"
}

@test "a caller that counts cudart majors still finds one, in either order" {
    library path/libcudart.so.13
    library "$CUDA/libcudart.so.12"
    opener literal --string libcudart.so.12 --string libcudart.so.13
    opener composed --string libcudart.so.%d
    opener linked --needs path/libcudart.so.13
    for OPENER in "$T"/{literal,composed,linked}; do
        try LD_LIBRARY_PATH="$T/path" open libcudart.so.12 open libcudart.so.13 open libcudart.so.12
        [[ $(grep -c "libcudart.so.12 failed" <<<"$output") == 2 ]]
        silent
    done
}

@test "a probe for a version that only a rescue has loaded still fails" {
    library path/libcudart.so.13
    library "$CUDA/libcudart.so.12"
    library module.so --needs "$CUDA/libcudart.so.12"
    opener app --string libcudart.so.12 --string libcudart.so.13
    for WAY in preloaded enabled; do
        OPENER=$T/app try LD_LIBRARY_PATH="$T/path" open "$T/module.so" open libcudart.so.12 open libcudart.so.13
        logs "libcudart.so.12 -> "
        prints "libcudart.so.12 failed"
    done
}

@test "but not once the program has a module that would have loaded that version itself" {
    library path/libcudart.so.13
    library "$CUDA/libcudart.so.12"
    library module.so --needs "$CUDA/libcudart.so.12"
    library own.so --needs "$CUDA/libcudart.so.12" --runpath /usr/local/cuda/lib64
    opener app --string libcudart.so.12 --string libcudart.so.13
    OPENER=$T/app undisturbed LD_LIBRARY_PATH="$T/path" open "$T/module.so" open "$T/own.so" open libcudart.so.12
    logs "libcudart.so.12 -> "
}

@test "with both majors off the path, such a caller gets exactly one" {
    library "$CUDA/libcudart.so.12"
    library "$CUDA/libcudart.so.13"
    opener app --string libcudart.so.12 --string libcudart.so.13
    OPENER=$T/app try open libcudart.so.13 open libcudart.so.12 close
    [[ $(grep -c failed <<<"$output") == 1 ]]
    logs "libcudart.so.13 -> "
}

@test "a caller that names the newer major is left to ask for it" {
    library "$CUDA/libcublas.so.13"
    opener app --string libcublas.so.12 --string libcublas.so.13
    OPENER=$T/app try open libcublas.so.12 open libcublas.so.13 close
    prints "libcublas.so.12 failed"
    loads libcublas.so.13 /usr/local/cuda/lib64/libcublas.so.13
    [[ ${#stderr_lines[@]} == 1 ]]
}

@test "a caller that names one major is no prober" {
    library path/libcublas.so.13
    opener app --string libcublas.so.12
    OPENER=$T/app try LD_LIBRARY_PATH="$T/path" open libcublas.so.12
    loads libcublas.so.12 "$T/path/libcublas.so.13"
}

@test "cuDNN's sequence of names ends at its own part" {
    library wheel/libcudnn_graph.so.9
    library wheel/libcudnn_ops.so.9
    library "$CUDA/libcudnn_ops.so.9.1.0" --soname libcudnn_ops.so.9
    opener wheel/libcudnn.so.9 --runpath "\$ORIGIN"
    try open "$T/wheel/libcudnn.so.9" via open libcudnn_ops.so.9.1.0 open libcudnn_ops.so.9.1 open libcudnn_ops.so.9
    prints "libcudnn_ops.so.9.1.0 failed" "libcudnn_ops.so.9.1 failed"
    loads libcudnn_ops.so.9 "$T/wheel/libcudnn_ops.so.9"
    silent
}

@test "a wheel's private cuDNN finds the parts that it lacks" {
    library "$CUDA/libcudnn_graph.so.9"
    library "$CUDA/libcudnn_ops.so.9"
    opener wheel/libcudnn-74a4c495.so.9.1.0
    try open "$T/wheel/libcudnn-74a4c495.so.9.1.0" via open libcudnn_ops.so.9.1.0 open libcudnn_ops.so.9
    loads libcudnn_ops.so.9 /usr/local/cuda/lib64/libcudnn_ops.so.9
}

@test "RTLD_NOLOAD loads nothing" {
    library "$CUDA/libcublas.so.12"
    try RAN="$T/ran" mode noload open libcublas.so.12 open libcublas.so open libcublas.so.11
    [[ $(grep -c failed <<<"$output") == 3 && ! -e ran ]]
    silent
}

@test "a stub is never taken for the driver" {
    library "$CUDA/stubs/libcuda.so" --soname libcuda.so.1
    try open libcuda.so.1 open libcuda.so
    refuses libcuda.so.1
    refuses libcuda.so
    silent

    mkdir linked && ln -s /usr/local/cuda/lib64/stubs/libcuda.so linked/libcuda.so.1
    library copied/libcuda.so.1 --code "$(printf 'int cuF%d(void) { return 34; }\n' {1..100})"
    for dir in /usr/local/cuda/lib64/stubs "$T/linked" "$T/copied"; do
        try CUDASHIM_SEARCH="$dir" open libcuda.so.1
        refuses libcuda.so.1
        logs "a stub"
    done
}

@test "a compat driver does not make a machine without a GPU seem to have one" {
    library "$ROOT/usr/local/cuda/compat/libcuda.so.580.65" --soname libcuda.so.1
    try open libcuda.so.1
    refuses libcuda.so.1
    silent
}

@test "a name that a rule serves is served each time, though it looks like a probe" {
    library "$ROOT/opt/path/libcublas.so.13"
    library "$ROOT/opt/site/libcublas.so.12"
    opener app --string libcublas.so.12 --string libcublas.so.13
    for target in /opt/site/libcublas.so.12 /opt/path/libcublas.so.13; do
        rules <<<$'[libcublas.so.12]\nuse = '"$target"
        OPENER=$T/app STATUS=0 try LD_LIBRARY_PATH=/opt/path open libcublas.so.12 open libcublas.so.12
        [[ ${lines[1]} == "libcublas.so.12: $target" ]]
    done
}
