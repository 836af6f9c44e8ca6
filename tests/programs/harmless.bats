#!/usr/bin/env bats
# shellcheck disable=SC2153,SC2154 # Variables from common.bash, and from bats's `run`.
# A program that finds its libraries by itself ends up with the same files under the shim, on a
# machine that offers every wrong choice: two toolkits, and the wheels of both generations.

load ../real/common
load reach

CUDA_13=({cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-13)
OLD=/usr/local/cuda-12.8
NEW=/usr/local/cuda-13.0

# Both are merely installed: off the loader's path, and named by no variable.
two_toolkits() {
    package_libs "$ROOT$OLD/lib64" "${CUDA_12[@]}"
    package_libs "$ROOT$NEW/lib64" "${CUDA_13[@]}"
    ln -s "${NEW##*/}" "$ROOT/usr/local/cuda"
    working_driver
}

# crowded PACKAGE...
crowded() {
    venv "${CUDA_12[@]}" "${CUDA_13[@]}" "$@"
    two_toolkits
}

# Moves NVIDIA's wheels to another directory of sys.path, as `uv run --with` and Nix have them.
behind_pth() {
    mkdir "$WORK/layer"
    mv "$SITE"/nvidia* "$WORK/layer"
    echo "$WORK/layer" >"$SITE/layer.pth"
}

# as_before CMD...: the shim was there, and the output and the other mapped files are as without it.
as_before() {
    succeeds "$@"
    diff "$WORK/output-plain" - <<<"$output"
    grep -q /libcudashim.so "$WORK/home/mapped"
    diff "$WORK/mapped-plain" <(grep -v /libcudashim.so "$WORK/home/mapped")
}

# harmless CODE [NAME=VALUE...]: under the preload, in an enabled environment, and with both.
harmless() {
    local use=("${@:2}" "${PROBE[@]}" "$1")
    succeeds sandbox "${use[@]}"
    echo "$output" >"$WORK/output-plain"
    mv "$WORK/home/mapped" "$WORK/mapped-plain"

    as_before shimmed "${use[@]}"
    succeeds sandbox "${ACTIVE[@]}" "$CUDASHIM" enable
    as_before sandbox "${use[@]}"
    as_before shimmed "${use[@]}"
}

@test "the pinned PyTorch" {
    crowded torch numpy
    harmless "${REACH[torch]}"
}

@test "the pinned PyTorch, with its wheels behind a .pth file" {
    crowded torch numpy
    behind_pth
    harmless "${REACH[torch]}"
    mapped 1 "$WORK/layer/nvidia/cusparse/lib/libcusparse.so.12"
}

# The cuDNN wheels of the two generations write the same files, so only the newer can be whole.
@test "the newest PyTorch" {
    venv "${CUDA_12[@]:1}" torch-13
    two_toolkits
    harmless "${REACH[torch]}"
}

@test "the newest PyTorch, with its wheels behind a .pth file" {
    venv torch-13
    two_toolkits
    behind_pth
    harmless "${REACH[torch]}"
    mapped 1 "$WORK/layer/nvidia/cu13/lib/libcusparse.so.12"
}

# CUDA 13 cannot compile for this architecture.
COMPILE_FOR_VOLTA="
from cuda.pathfinder import load_nvidia_dynamic_lib
found = load_nvidia_dynamic_lib('nvrtc')
nvrtc, program = CDLL(found.abs_path), c_void_p()
check(nvrtc.nvrtcCreateProgram(byref(program), b'__global__ void f() {}', b'f.cu', 0, None, None))
check(nvrtc.nvrtcCompileProgram(program, 1, (c_char_p * 1)(b'--gpu-architecture=compute_70')))
print(found.abs_path, load_nvidia_dynamic_lib('cublas').abs_path)"

@test "cuda-pathfinder keeps the toolkit that LD_LIBRARY_PATH selects" {
    venv pathfinder
    two_toolkits
    harmless "$COMPILE_FOR_VOLTA" LD_LIBRARY_PATH="$OLD/lib64"
    mapped 0 "$NEW/*"
}

@test "cuda-pathfinder keeps the toolkit that CUDA_HOME selects" {
    venv pathfinder
    two_toolkits
    harmless "$COMPILE_FOR_VOLTA" CUDA_HOME="$OLD"
    mapped 0 "$NEW/*"
}

@test "cuda-pathfinder keeps its choice among the wheels" {
    crowded pathfinder
    harmless "
from cuda.pathfinder import load_nvidia_dynamic_lib
for name in 'nvrtc', 'cublas', 'cusparse', 'cudnn':
    print(load_nvidia_dynamic_lib(name).abs_path)"
}

@test "cuda-bindings" {
    crowded bindings-12 pathfinder
    harmless "${REACH[cuda-bindings]}"
}

@test "cuda-bindings keeps the toolkit that CUDA_HOME selects" {
    venv bindings-12 pathfinder
    two_toolkits
    harmless "${REACH[cuda-bindings]}" CUDA_HOME="$OLD"
    mapped 0 "$NEW/*"
}

@test "numba-cuda" {
    crowded numba-cuda bindings-12 pathfinder numpy nvcc-12
    harmless "${REACH[numba-cuda]}"
}

@test "CuPy" {
    crowded cupy-12 numpy
    harmless "${REACH[cupy]}" LD_LIBRARY_PATH="$OLD/lib64"
}

@test "bitsandbytes" {
    crowded torch torch-python bitsandbytes numpy
    harmless "${REACH[bitsandbytes]}"
    mapped 1 '*/libbitsandbytes_cuda128.so'
}

@test "JAX's plugin" {
    only_if_full JAX
    crowded jax numpy-2 {cupti,nccl,nvcc,nvshmem}-12
    harmless "${REACH[jax-cuda12-plugin]}"
}

@test "Paddle 2.6, built for cuDNN 8 and CUDA 11, gets neither cuDNN 9 nor NVRTC 13" {
    venv paddle numpy
    toolkit cudart-11 cudnn-9 nvrtc-13
    on_loader_path "$TOOLKIT"
    harmless "
import paddle
load_nvrtc = CDLL('libphi.so')._ZN3phi7dynload17GetNVRTCDsoHandleEv
load_nvrtc.restype = c_void_p
print(paddle.base.core.cudnn_version(), load_nvrtc())"
    [ "$output" = "-1 None" ]
    mapped 0 '*/libcudnn*'
    mapped 0 '*/libnvrtc*'
}

# With that nvJitLink, PyTorch's cuSPARSE would not load. That cuRAND is for another CUDA major.
@test "global rescues before PyTorch is imported take its wheels, not the selected toolkit's copies" {
    venv "${TORCH_12[@]}" numpy
    toolkit nvjitlink-12.0 curand-13
    cp "$SITE/nvidia/cuda_runtime/lib/libcudart.so.12" "$ROOT$TOOLKIT"
    code="
for name in 'libcudart.so.12', 'libcurand.so.10', 'libnvJitLink.so.12':
    try: CDLL(name, os.RTLD_GLOBAL)
    except OSError: pass
${REACH[torch]}"
    harmless "$code" CUDA_HOME="${TOOLKIT%/*}"
    logged 1 "libcudart.so.12 -> $SITE/nvidia/cuda_runtime/lib/libcudart.so.12 *"
    logged 1 "libnvJitLink.so.12 -> $SITE/nvidia/nvjitlink/lib/libnvJitLink.so.12 *"
    logged 1 "libcurand.so.10 -> $SITE/nvidia/curand/lib/libcurand.so.10 *"
    logged 3 '*'
}

# The shim reads a library in the caller's RUNPATH first, and valgrind watches what is mapped.
@test "a program that opens PyTorch's libraries under valgrind" {
    venv torch
    cc -o "$WORK/opener" "$SOURCE/tests/lib/opener.c" -ldl -Wl,-rpath,"$SITE/torch/lib"
    succeeds shimmed valgrind -q --tool=none "$WORK/opener" open libc10.so
    [ "$output" = "libc10.so: $SITE/torch/lib/libc10.so" ]
}
