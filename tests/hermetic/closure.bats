#!/usr/bin/env bats
# Modules whose dependencies are missing: all is supplied, or nothing.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# cublas DIR MAJOR [OPTION VALUE]...: a cuBLAS that needs its cuBLASLt.
cublas() {
    library "$1/libcublasLt.so.$2"
    library "$1/libcublas.so.$2" --needs "$1/libcublasLt.so.$2" --imports cublasLtCreate "${@:3}"
}

@test "a module opened by path gets its libraries, at any depth" {
    library "$CUDA/libcudart.so.12"
    library "$CUDA/libcufft.so.11"
    library pkg/libcore.so --needs "$CUDA/libcufft.so.11" --imports cufftGetVersion
    library module.so --needs pkg/libcore.so --runpath "\$ORIGIN/pkg" --needs "$CUDA/libcudart.so.12"
    try open "$T/module.so" call call_cufftGetVersion
    prints "call_cufftGetVersion: /usr/local/cuda/lib64/libcufft.so.11"
    logs "libcufft.so.11 (same soname; for libcore.so)" "libcudart.so.12 (same soname; for module.so)"
}

@test "so does one opened by name, on the path or the caller's own, and by a relative path" {
    library "$CUDA/libcudart.so.12"
    library pkg/libmodule.so --needs "$CUDA/libcudart.so.12"
    try LD_LIBRARY_PATH="$T/pkg" open libmodule.so
    loads libmodule.so "$T/pkg/libmodule.so"
    try open pkg/libmodule.so
    loads pkg/libmodule.so pkg/libmodule.so
    opener app --runpath "\$ORIGIN/pkg"
    OPENER=$T/app try open libmodule.so
    loads libmodule.so "$T/pkg/libmodule.so"
    OPENER=$T/app try open "\$ORIGIN/pkg/libmodule.so"
    loads "\$ORIGIN/pkg/libmodule.so" "$T/pkg/libmodule.so"
}

@test "if one library cannot be had, none is loaded, and the advice is for that one" {
    library "$CUDA/libcufft.so.11"
    kernel_driver 580.65.06
    library gone/libcurand.so.10
    library gone/libcudart.so.12
    library module.so --needs "$CUDA/libcufft.so.11" --needs gone/libcurand.so.10 --needs gone/libcudart.so.12
    expected=$(sandbox "$OPENER" open "$T/module.so") || true
    try RAN="$T/ran" open "$T/module.so"
    [[ $output == "$expected" && ! -e ran ]]
    logs "libcurand.so.10 not found" "libcudart.so.12 not found; try: cudashim fix $T/module.so"
    shim fix --dry-run "$T/module.so"
    prints nvidia-curand-cu12 nvidia-cuda-runtime-cu12
    [[ $output != *nvidia-cufft* ]]
}

@test "nor if the module would fail for another reason" {
    library "$CUDA/libcufft.so.11"
    kernel_driver 580.65.06
    library gone/libgone.so
    library needy.so --needs "$CUDA/libcufft.so.11" --needs gone/libgone.so
    library undefined.so --needs "$CUDA/libcufft.so.11" --imports nowhere
    try RAN="$T/ran" open "$T/needy.so" open "$T/undefined.so"
    refuses "$T/needy.so"
    refuses "$T/undefined.so"
    [[ ! -e ran ]]
    logs "libgone.so not found" "imports nowhere"
}

@test "a too-old copy on the path gives way to one that has the import" {
    library old/libnvJitLink.so.12
    library kit/libnvJitLink.so.12 --exports __nvJitLinkAddData_12_4
    library kit/libcusparse.so.12 --needs kit/libnvJitLink.so.12 --imports __nvJitLinkAddData_12_4 --runpath "\$ORIGIN"
    run -1 sandbox LD_LIBRARY_PATH="$T/old" "$OPENER" open "$T/kit/libcusparse.so.12"
    try LD_LIBRARY_PATH="$T/old" open "$T/kit/libcusparse.so.12" call call___nvJitLinkAddData_12_4
    prints ": kit/libnvJitLink.so.12"
}

@test "also for a library without symbol versions" {
    library old/libnccl.so.2 --version none
    library "$CUDA/libnccl.so.2" --version none --exports ncclCommRegister
    library module.so --needs "$CUDA/libnccl.so.2" --imports ncclCommRegister
    try LD_LIBRARY_PATH="$T/old" open "$T/module.so" call call_ncclCommRegister
    prints ": /usr/local/cuda/lib64/libnccl.so.2"
}

@test "a lazy load that works with the old copy is left alone" {
    library old/libcufft.so.11
    library "$CUDA/libcufft.so.11" --exports cufftNew
    library pkg/libmodule.so --needs "$CUDA/libcufft.so.11" --imports cufftNew,cufftGetVersion --link -Wl,-z,lazy
    opener app --runpath "$T/pkg"
    OPENER=$T/app try LD_LIBRARY_PATH="$T/old" mode lazy open libmodule.so call call_cufftGetVersion
    prints ": old/libcufft.so.11"
    silent
}

@test "a too-old copy that is loaded is named, not replaced" {
    library old/libcufft.so.11
    library "$CUDA/libcufft.so.11" --exports cufftNew
    library module.so --needs "$CUDA/libcufft.so.11" --imports cufftNew
    try open "$T/old/libcufft.so.11" open "$T/module.so"
    refuses "$T/module.so"
    logs "$T/old/libcufft.so.11 lacks cufftNew" "loaded cannot be replaced"
}

@test "a real copy that is too old is not passed over for a newer major" {
    library "$CUDA/libcufft.so.11"
    library "$CUDA/libcufft.so.12" --exports cufftNew
    library new/libcufft.so.11 --exports cufftNew
    library module.so --needs new/libcufft.so.11 --imports cufftNew
    try open "$T/module.so"
    refuses "$T/module.so"
    logs "lacks cufftNew"
}

@test "a hashed copy serves a linked module, and a real one serves a hashed name" {
    library site/torch/lib/libcudart-d0da41ae.so.12 --version libcudart.so.12
    library real/libcudart.so.12
    library plain.so --needs real/libcudart.so.12 --imports cudaMalloc
    library hashed.so --needs site/torch/lib/libcudart-d0da41ae.so.12 --imports cudaMalloc
    try PYTHONPATH="$T/site" open "$T/plain.so" call call_cudaMalloc
    prints ": site/torch/lib/libcudart-d0da41ae.so.12"
    try CUDASHIM_SEARCH="$T/real" open "$T/hashed.so" call call_cudaMalloc
    prints ": real/libcudart.so.12"
}

@test "another wheel's private copy does not displace a whole installation" {
    library private/libcudnn-74a4c495.so.9.1.0 --version libcudnn.so.9
    library "$CUDA/libcudnn.so.9"
    library "$CUDA/libcudnn_graph.so.9"
    try open "$T/private/libcudnn-74a4c495.so.9.1.0" open libcudnn.so.9
    loads libcudnn.so.9 /usr/local/cuda/lib64/libcudnn.so.9
}

@test "siblings come from one installation, even against the path" {
    cublas "$CUDA" 12 --runpath "\$ORIGIN"
    library path/libcublasLt.so.12
    try LD_LIBRARY_PATH="$T/path" open libcublas.so.12 call call_cublasLtCreate
    prints ": /usr/local/cuda/lib64/libcublasLt.so.12"
}

@test "an installation that lacks a sibling loses to a whole one" {
    cublas "$CUDA" 12
    mkdir near && ln "$CUDA/libcublas.so.12" near
    try CUDASHIM_SEARCH="$T/near" open libcublas.so.12
    loads libcublas.so.12 /usr/local/cuda/lib64/libcublas.so.12
}

@test "a loaded sibling decides the installation" {
    cublas near 12
    cublas far 12
    try CUDASHIM_SEARCH="$T/near" open "$T/far/libcublasLt.so.12" open libcublas.so.12
    loads libcublas.so.12 "$T/far/libcublas.so.12"
    rm far/libcublas.so.12
    try CUDASHIM_SEARCH="$T/near" open "$T/far/libcublasLt.so.12" open libcublas.so.12
    refuses libcublas.so.12
}

@test "siblings cross a major together or not at all" {
    cublas old 12
    cublas "$CUDA" 13
    library module.so --needs old/libcublas.so.12 --needs old/libcublasLt.so.12 --imports cublasCreate_v2,cublasLtCreate
    try open "$T/module.so" call call_cublasLtCreate
    prints ": /usr/local/cuda/lib64/libcublasLt.so.13"
    rm old/libcublas.so.12
    try LD_LIBRARY_PATH="$T/old" open "$T/module.so"
    refuses "$T/module.so"
}

@test "NVRTC comes with the builtins of its own minor" {
    library "$CUDA/libnvrtc.so.12.4.127" --soname libnvrtc.so.12
    try open libnvrtc.so.12
    refuses libnvrtc.so.12
    library "$CUDA/libnvrtc-builtins.so.12.4"
    library "$CUDA/libnvrtc-builtins.so.12.9"
    try open libnvrtc.so.12 mode noload open libnvrtc-builtins.so.12.4
    loads libnvrtc-builtins.so.12.4 /usr/local/cuda/lib64/libnvrtc-builtins.so.12.4
}

@test "cuDNN is not taken without its parts, which it then opens itself" {
    library "$CUDA/libcudnn.so.9" --runpath "\$ORIGIN"
    try open libcudnn.so.9
    refuses libcudnn.so.9
    library "$CUDA/libcudnn_graph.so.9"
    try RAN="$T/ran" open libcudnn.so.9
    [[ $(<ran) == /usr/local/cuda/lib64/libcudnn.so.9 ]]
}

@test "a supplied library gets what only the module's search path has" {
    library pkg/libhelper.so --exports help
    library "$CUDA/libcufft.so.11" --needs pkg/libhelper.so --imports help
    library module.so --needs "$CUDA/libcufft.so.11" --rpath "\$ORIGIN/pkg"
    try open "$T/module.so" call call_help
    prints ": pkg/libhelper.so"
}

@test "a cycle that glibc can follow loads; one that it cannot is refused whole" {
    library "$CUDA/libcurand.so.10"
    for runpath in "\$ORIGIN" /nowhere; do
        library "$CUDA/libcufft.so.11" --needs "$CUDA/libcurand.so.10" --runpath "$runpath"
        library next/libcurand.so.10 --needs "$CUDA/libcufft.so.11" --runpath "$runpath"
        mv next/* "$CUDA" && rm -f ran
        try RAN="$T/ran" open libcufft.so.11
        [[ $runpath == /nowhere ]] || loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    done
    refuses libcufft.so.11
    [[ ! -e ran ]]
    logs cycle
}

@test "dependencies deeper than the limit are refused by name, and other rescues go on" {
    library "$CUDA/libcufft.so.11"
    previous=$CUDA/libcufft.so.11
    for n in {1..66}; do
        library "chain/lib$n.so" --needs "$previous" --runpath "\$ORIGIN"
        previous=chain/lib$n.so
    done
    try open "$T/chain/lib66.so" open "$T/chain/lib64.so" close
    prints "lib66.so failed"
    logs "lib1.so is past the limit of 64"
    loads "$T/chain/lib64.so" "$T/chain/lib64.so"
}

@test "an opt-in that would fail too is not advised" {
    library "$CUDA/libcudart.so.13"
    library old/libcudart.so.12 --exports cudaGetDeviceProperties_v2
    library module.so --needs old/libcudart.so.12 --imports cudaGetDeviceProperties_v2
    try open "$T/module.so"
    logs "lacks cudaGetDeviceProperties_v2" "try: cudashim fix"
    shim check "$T/module.so"
    [[ $status == 1 && $output != *"use ="* ]]
}

@test "a sibling that a rule takes from outside the catalog crashes nothing" {
    library "$CUDA/libcublas.so.12"
    library site/libsiteLt.so.1 --exports cublasLtCreate,cublasLtMatmul,cublasLtGetVersion
    library sdk/libcublasLt.so.12
    library module.so --needs sdk/libcublasLt.so.12 --needs "$CUDA/libcublas.so.12" --imports cublasLtCreate
    rules <<<"[libcublasLt.so.12]
use = $T/site/libsiteLt.so.1"
    STATUS=0 try open "$T/module.so" call call_cublasLtCreate
    prints "call_cublasLtCreate: site/libsiteLt.so.1"
}

@test "a module that an empty entry of the library path leads to is rescued like any other" {
    library old/libnvJitLink.so.12
    library "$CUDA/libnvJitLink.so.12" --exports __nvJitLinkAddData_12_4
    library libmodule.so --needs "$CUDA/libnvJitLink.so.12" --imports __nvJitLinkAddData_12_4
    try LD_LIBRARY_PATH="$T/old:" open libmodule.so call call___nvJitLinkAddData_12_4
    prints "12_4: /usr/local/cuda/lib64/libnvJitLink.so.12"
}

@test "a planned load that fails is reported, leaves glibc's message, and spoils no other rescue" {
    # No file shows that the block is too large for what glibc keeps in reserve.
    library "$CUDA/libcufft.so.11" --code '
        __attribute__((tls_model("initial-exec"))) __thread char block[1 << 20];
        char *first(void) { return block; }'
    library "$CUDA/libcurand.so.10"
    library module.so --needs "$CUDA/libcufft.so.11"
    UNPREDICTABLE=1 try open libcufft.so.11 open "$T/module.so" open libcurand.so.10
    prints "libcufft.so.11 failed: libcufft.so.11: cannot open" "module.so failed: libcufft.so.11: cannot open"
    logs "libcufft.so.11 not rescued: /usr/local/cuda/lib64/libcufft.so.11: cannot allocate memory in static TLS"
    [[ $stderr != *"libcufft.so.11 -> "* ]]
    loads libcurand.so.10 /usr/local/cuda/lib64/libcurand.so.10
}
