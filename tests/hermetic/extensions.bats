#!/usr/bin/env bats
# Hosts, such as PyTorch, and the extensions to which they hand CUDA objects.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

setup() {
    standin_setup
}

PROPERTIES=_ZN2at4cuda26getCurrentDevicePropertiesEv
BLAS_HANDLE=_ZN2at4cuda24getCurrentCUDABlasHandleEv
SPARSE_HANDLE=_ZN2at4cuda26getCurrentCUDASparseHandleEv
PADDLE_PROPERTIES=_ZN3phi8backends3gpu19GetDevicePropertiesEi

# host PACKAGE FILE GENERATION [OPTION VALUE]...: it finds its wheels by RPATH. Sets $HOST to its
# library, $BLAS to its cuBLAS, and $LINKS to the options with which that library was linked.
host() {
    local runtime=cudart.so.${3/11/11.0}
    HOST=$SITE/$1/$2
    wheel "$3" cuda_runtime "$runtime"
    LINKS=(--needs "$ROOT$WHEEL/lib$runtime" --imports "cudaMalloc,cublasCreate_v2")
    wheel "$3" cublas "cublas.so.$3"
    BLAS=$WHEEL/libcublas.so.$3
    LINKS+=(--needs "$ROOT$BLAS")
    library "$ROOT$HOST" "${LINKS[@]}" "${@:4}" \
        --rpath "$(printf "\$ORIGIN/../../nvidia/%s/lib:" cuda_runtime cublas cusparse cu13)\$ORIGIN"
    package "$1" 2.0.0 "$1/$2"
}

torch() {
    host torch lib/libtorch_cuda.so "$1" --version none --exports "$PROPERTIES,$BLAS_HANDLE,$SPARSE_HANDLE" "${@:2}"
}

# extension SONAME IMPORTS [OPTION VALUE]...: $EXTENSION, which links the host and that library.
extension() {
    EXTENSION=$SITE/kernels/_C.so
    library "sdk/$1"
    library "$ROOT$EXTENSION" --needs "$ROOT$HOST" --needs "sdk/$1" --imports "$2" "${@:3}"
    package kernels 1.0 kernels/_C.so
}

@test "a struct from a host of another generation is refused, though a real runtime is at hand" {
    torch 13
    copies /opt/cuda/lib64 cudart.so.12
    extension libcudart.so.12 "cudaMalloc,$PROPERTIES"
    for mode in now lazy now,global; do
        try RAN="$T/ran" mode "$mode" open "$HOST" open "$EXTENSION"
        refuses "$EXTENSION"
        logs cudaDeviceProp "torch 2.0.0 for CUDA 13"
        [[ $stderr != *nvidia-cuda-runtime* && $(<ran) != *libcudart.so.12* ]]
    done
}

@test "also when an earlier rescue has loaded that runtime" {
    torch 13
    copies /opt/cuda/lib64 cudart.so.12
    extension libcudart.so.12 "cudaMalloc,$PROPERTIES"
    for WAY in preloaded enabled; do
        try open libcudart.so.12 open "$HOST" open "$EXTENSION" open "$EXTENSION"
        [[ $(grep -c "^$EXTENSION failed" <<<"$output") == 2 ]]
        logs "libcudart.so.12 -> " cudaDeviceProp "try: cudashim check $EXTENSION"
    done
}

@test "also when the extension itself brings in the host" {
    torch 13
    copies /opt/cuda/lib64 cudart.so.12
    extension libcudart.so.12 "cudaMalloc,$PROPERTIES" --runpath "\$ORIGIN/../torch/lib"
    try open "$EXTENSION"
    refuses "$EXTENSION"
    logs cudaDeviceProp
}

@test "Paddle is a host too" {
    host paddle libs/libphi.so 13 --version none --exports "$PADDLE_PROPERTIES"
    copies /opt/cuda/lib64 cudart.so.12
    extension libcudart.so.12 "cudaMalloc,$PADDLE_PROPERTIES"
    try open "$HOST" open "$EXTENSION"
    refuses "$EXTENSION"
    logs cudaDeviceProp "paddle 2.0.0 for CUDA 13"
}

@test "a struct that the two generations share, or none, is no obstacle" {
    torch 12
    copies /opt/cuda/lib64 cudart.so.11.0 cudart.so.13
    extension libcudart.so.11.0 "cudaMalloc,$PROPERTIES"
    try open "$HOST" open "$EXTENSION" call call_cudaMalloc
    prints "call_cudaMalloc: /opt/cuda/lib64/libcudart.so.11.0"
    extension libcudart.so.13 cudaMalloc
    try open "$HOST" open "$EXTENSION" call call_cudaMalloc
    prints "call_cudaMalloc: /opt/cuda/lib64/libcudart.so.13"
}

@test "an extension that loads by itself is left alone, whatever it imports" {
    torch 13
    copies /opt/cuda/lib64 cufft.so.11
    copies /opt/own cudart.so.12
    extension libcudart.so.12 "cudaMalloc,$PROPERTIES" --runpath /opt/own
    undisturbed open libcufft.so.11 open "$HOST" open "$EXTENSION" call call_cudaMalloc
    logs "libcufft.so.11 -> "
    copies /opt/cuda/lib64 cudart.so.12
    STATUS=0 try open libcudart.so.12 open "$HOST" open "$EXTENSION"
    logs "libcudart.so.12 -> "
}

@test "a host's handle goes to the host's library, though a real copy is at hand" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    extension libcublas.so.12 "cublasCreate_v2,$BLAS_HANDLE"
    for mode in now lazy now,global; do
        try RAN="$T/ran" mode "$mode" open "$HOST" open "$EXTENSION" call call_cublasCreate_v2
        prints "call_cublasCreate_v2: $BLAS"
        [[ $(<ran) != */opt/cuda/* ]]
    done
}

@test "cuBLAS's handle goes to the host's cuBLASLt too" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    extension libcublasLt.so.12 "cublasLtCreate,$BLAS_HANDLE"
    try open "$HOST" open "$EXTENSION" call call_cublasLtCreate
    prints "call_cublasLtCreate: $WHEEL/libcublasLt.so.13"
}

@test "after a rescue of the real copy, an extension that would pass it a handle is refused" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    extension libcublas.so.12 "cublasCreate_v2,$BLAS_HANDLE"
    for WAY in preloaded enabled; do
        for mode in now global; do
            try mode $mode open libcublas.so.12 mode now open "$HOST" open "$EXTENSION"
            loads libcublas.so.12 /opt/cuda/lib64/libcublas.so.12
            prints "$EXTENSION failed"
            logs "gets handles from torch 2.0.0 for CUDA 13"
        done
    done
}

@test "a second extension shares the alias that the first one got" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    extension libcublas.so.12 "cublasCreate_v2,$BLAS_HANDLE"
    cp "$ROOT$EXTENSION" "$ROOT$SITE/kernels/second.so"
    try open "$HOST" open "$EXTENSION" open "$SITE/kernels/second.so" call call_cublasCreate_v2
    prints "call_cublasCreate_v2: $BLAS"
}

@test "an extension that needs more than a rescued copy has gets no second one for its handles" {
    torch 12
    extension libcublas.so.12 "cublasCreate_v2,cublasNewer,$BLAS_HANDLE" --runpath /opt/own
    library "$ROOT/opt/own/libcublas.so.12" --exports cublasNewer
    try CUDASHIM_SEARCH="${BLAS%/*}" open libcublas.so.12 open "$HOST" open "$EXTENSION"
    prints "$EXTENSION failed"
    logs "libcublas.so.12 -> $BLAS" "a framework's handles would reach a second copy"
}

@test "a handle goes to the host's library when the extension's own RUNPATH has the real copy, and it needs other help" {
    torch 13
    copies /opt/own cublas.so.12
    copies /opt/cuda/lib64 cufft.so.11
    extension libcublas.so.12 "cublasCreate_v2,$BLAS_HANDLE" --runpath /opt/own --needs "$ROOT/opt/cuda/lib64/libcufft.so.11"
    try open "$HOST" open "$EXTENSION" call call_cublasCreate_v2
    prints "call_cublasCreate_v2: $BLAS"
}

@test "so does a handle when the extension opens the library by name" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    opener "$ROOT$SITE/kernels/_C.so" --needs "$ROOT$HOST" --imports "$BLAS_HANDLE" --string libcublas.so.12
    for name in libcublas.so.12 libcublas.so; do
        try open "$HOST" open "$SITE/kernels/_C.so" via open "$name" call cublasCreate_v2
        prints "cublasCreate_v2: $BLAS"
    done
}

@test "so does a handle when another module has had the real copy, and the extension opens it by name" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    opener "$ROOT$SITE/kernels/_C.so" --needs "$ROOT$HOST" --imports "$BLAS_HANDLE" --string libcublas.so.12
    try open libcublas.so.12 open "$HOST" open "$SITE/kernels/_C.so" via open libcublas.so.12 call cublasCreate_v2
    loads libcublas.so.12 /opt/cuda/lib64/libcublas.so.12
    prints "cublasCreate_v2: $BLAS"
}

@test "an extension that cannot use the host's library is refused, and gets no second copy" {
    torch 12
    copies /opt/cuda/lib64 cublas.so.13
    extension libcublas.so.13 "cublasCreate_v2,$BLAS_HANDLE"
    try open "$HOST" open "$EXTENSION"
    refuses "$EXTENSION"
    logs "gets handles from torch 2.0.0 for CUDA 12"
}

@test "that holds for a function that the host's library has lost" {
    copies "$SITE/nvidia/cusparse/lib" cusparse.so.12
    torch 12 --needs "$ROOT$SITE/nvidia/cusparse/lib/libcusparse.so.12"
    library "$ROOT/opt/cuda/lib64/libcusparse.so.11" --exports cusparseScsr2dense
    library "$ROOT$SITE/kernels/_C.so" --needs "$ROOT$HOST" --needs "$ROOT/opt/cuda/lib64/libcusparse.so.11" \
        --imports "cusparseScsr2dense,$SPARSE_HANDLE"
    try mode lazy open "$HOST" open "$SITE/kernels/_C.so"
    refuses "$SITE/kernels/_C.so"
    logs cusparseScsr2dense
}

@test "without a handle, an extension gets the real copy" {
    torch 13
    copies /opt/cuda/lib64 cublas.so.12
    extension libcublas.so.12 cublasCreate_v2
    try open "$HOST" open "$EXTENSION" call call_cublasCreate_v2
    prints "call_cublasCreate_v2: /opt/cuda/lib64/libcublas.so.12"
}

@test "an early guess at a soname of two generations leaves the host its own copy" {
    venv
    for generation in 13 12; do
        wheel $generation nvjitlink nvJitLink.so.$generation
        jit=$WHEEL
        wheel $generation cusparse cusparse.so.12
        library "$ROOT$WHEEL/libcusparse.so.12" --needs "$ROOT$jit/libnvJitLink.so.$generation" --runpath "$jit"
    done
    torch 12 --needs "$ROOT$WHEEL/libcusparse.so.12" --imports cusparseCreate
    for mode in RTLD_LOCAL RTLD_GLOBAL; do
        py_undisturbed "try:
    CDLL('libcusparse.so.12', os.$mode)
except OSError:
    pass
print(answer(CDLL('$HOST'), 'call_cusparseCreate'))"
        prints nvidia/cusparse/lib
        logs "libcusparse.so.12 -> $SITE/nvidia/cusparse/lib/"
    done
}

# PyTorch and its wheels lie in two directories that a .pth file adds, so its RPATH misses them.
layered() {
    venv
    printf '/opt/layer\n/opt/wheels\n' >"$ROOT$SITE/layers.pth"
    SITE=/opt/layer torch 12
    library "$ROOT/opt/layer/torch/lib/libtorch_global_deps.so" "${LINKS[@]}"
    mkdir "$ROOT/opt/wheels" && mv "$ROOT"/opt/layer/nvidia* "$ROOT/opt/wheels"
    IMPORT="import glob
try:
    CDLL('/opt/layer/torch/lib/libtorch_global_deps.so', os.RTLD_GLOBAL)
except OSError:
    for entry in sys.path:
        for file in sorted(glob.glob(entry + '/nvidia/*/lib/*')):
            CDLL(file)
    CDLL('/opt/layer/torch/lib/libtorch_global_deps.so', os.RTLD_GLOBAL)
print([answer(CDLL('$HOST'), 'call_' + name) for name in ('cudaMalloc', 'cublasCreate_v2')])"
}

# falls_back [NAME=VALUE...]: the shim gives the host what it would have found itself.
falls_back() {
    py_undisturbed "$@" "$IMPORT" && logs " -> /opt/wheels/nvidia/"
}

@test "a host that falls back on its wheels gets those, not a toolkit off the path" {
    layered
    copies /opt/cuda/lib64 cudart.so.12 cublas.so.12
    falls_back
    falls_back CUDA_HOME=/opt/cuda
}

@test "nor a toolkit that the site's rules search" {
    layered
    copies /opt/apps/lib64 cudart.so.12 cublas.so.12
    rules <<<$'[cudashim]\nsearch = /opt/apps/lib64'
    falls_back
}

@test "nor a toolkit on the path that has only some of its libraries" {
    layered
    copies /opt/runtime cudart.so.12
    copies /opt/blas cublas.so.12
    falls_back LD_LIBRARY_PATH=/opt/runtime
    falls_back LD_LIBRARY_PATH=/opt/blas
}
