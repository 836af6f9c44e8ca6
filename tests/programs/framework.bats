#!/usr/bin/env bats
# shellcheck disable=SC2153,SC2154 # Variables from common.bash, and from bats's `run`.
# cuRAND, cuSPARSE, cuDNN and NCCL have the same sonames for CUDA 12 and 13. A package for 12 that is
# rescued before PyTorch for 13 is imported must not leave PyTorch with the copies for 12.

load ../real/common
load reach

# pytorch_beside PACKAGE...: also records what PyTorch alone prints and maps.
pytorch_beside() {
    venv torch-13 numpy-2 "$@"
    working_driver
    succeeds sandbox "${PROBE[@]}" "${REACH[torch]}"
    TORCH_SAYS=$output
    mv "$WORK/home/mapped" "$WORK/mapped-plain"
    CUSPARSE=cu13/lib/libcusparse.so.12
}

# pytorch_beside_wheels PACKAGE: with CUDA 12's wheels, except cuDNN's and NCCL's, which would
# overwrite PyTorch's. PyTorch then opens the cuSPARSE for 12 by its path, with or without the shim.
pytorch_beside_wheels() {
    pytorch_beside "$1" "${CUDA_12[@]:1}"
    CUSPARSE=cusparse/lib/libcusparse.so.12
}

# in_store PACKAGE...: as `cudashim fix` leaves them.
in_store() {
    local name dir
    for name; do
        dir=$ROOT/usr/local/lib/cudashim/wheels/$name
        package_link "$dir" "$name"
        printf 'cudashim wheel 1\n%s\n' "$(awk -v name="$name" '$1 == name {print $3}' "$PINS")" >"$dir/.cudashim"
    done
}

# first_then_pytorch CODE TEXT: CODE fails with TEXT alone, and gets CUDA 12's cuBLAS with the shim.
first_then_pytorch() {
    rescues "$2" "${PROBE[@]}" "$1${REACH[torch]}"
    logged 1 'libcublas.so.12 -> /*/libcublas.so.12 *'
    [ "${lines[-1]}" = "$TORCH_SAYS" ]

    # Nothing that PyTorch maps alone is missing, and none of NVIDIA's sonames is there twice.
    diff /dev/null <(comm -23 <(sort "$WORK/mapped-plain") <(sort "$WORK/home/mapped"))
    sonames=$(grep -oE '/lib(cu|nccl|nv)[^/]*\.so\.[0-9]+' "$WORK/home/mapped")
    diff /dev/null <(sort <<<"$sonames" | uniq -d)
    for file in "$CUSPARSE" cudnn/lib/libcudnn.so.9 nccl/lib/libnccl.so.2; do
        mapped 1 "*/${file##*/}*"
        mapped 1 "$SITE/nvidia/$file"
    done
    # This PyTorch has no cuRAND, so the one copy is CUDA 12's.
    logged 1 'libcurand.so.10 -> /*/libcurand.so.10 *'
    mapped 1 '*/libcurand.so*'
}

onnxruntime_first() {
    first_then_pytorch "${REACH[onnxruntime-gpu]}" "the CUDA provider did not load"
    logged 1 "libcudnn.so.9 -> $SITE/nvidia/cudnn/lib/libcudnn.so.9 *"
}

cupy_first() {
    first_then_pytorch "${REACH[cupy]}
from cupy_backends.cuda.libs import nccl
assert nccl.get_version()" "cannot open shared object file"
    logged 1 "libnccl.so.2 -> $SITE/nvidia/nccl/lib/libnccl.so.2 *"
    logged 1 'libcusolver.so.11 -> /*/libcusolver.so.11 *'
}

@test "PyTorch for 13 keeps its libraries after onnxruntime for 12 is rescued from the store" {
    pytorch_beside onnxruntime
    in_store "${CUDA_12[@]}" nccl-12
    onnxruntime_first
}

@test "PyTorch for 13 keeps its libraries after CuPy for 12 is rescued from the store" {
    pytorch_beside cupy-12
    in_store "${CUDA_12[@]}" nccl-12
    cupy_first
}

@test "PyTorch for 13 keeps its libraries after onnxruntime for 12 is rescued from a toolkit" {
    toolkit "${CUDA_12[@]}" nccl-12
    pytorch_beside onnxruntime
    onnxruntime_first
}

# The toolkit's cuSOLVER would find the cuSPARSE beside it by itself.
@test "PyTorch for 13 keeps its libraries after CuPy for 12 is rescued from a toolkit" {
    toolkit "${CUDA_12[@]}" nccl-12
    pytorch_beside cupy-12
    cupy_first
}

@test "PyTorch for 13 maps what it does alone after onnxruntime for 12 is rescued from installed wheels" {
    pytorch_beside_wheels onnxruntime
    onnxruntime_first
}

@test "PyTorch for 13 maps what it does alone after CuPy for 12 is rescued from installed wheels" {
    pytorch_beside_wheels cupy-12
    cupy_first
}
