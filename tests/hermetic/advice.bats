#!/usr/bin/env bats
# The ways out that are printed: they work, do no harm, and are the same from every front end.
# bats file_tags=packages

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

setup() {
    standin_setup
    venv
}

# kernels SONAME...: a package with one module, $MODULE.
kernels() {
    MODULE=$SITE/kernels/_C.so
    package kernels 1.0
    module kernels/_C.so "$@"
}

# all_say TEXT...: of $MODULE, which does not load. The log only names a command of cudashim's.
all_say() {
    imports "$ACTIVE" CUDASHIM_LOG_LEVEL=debug "${MODULE#"$SITE"/}"
    [[ $stderr == *"; try: cudashim "@(fix|check)" $MODULE" ]] || return
    check 1 && prints "$@" || return
    shim "$ACTIVE" explain "$MODULE"
    prints "$@" || return
    shim "$ACTIVE" link links "$MODULE"
    contains "$output$stderr" "$@"
}

@test "a wheel goes into the environment if nothing there is in its way" {
    kernels libcudart.so.12
    all_say "$PYTHON -m pip install nvidia-cuda-runtime-cu12"
    omits --target conda
}

@test "the installer is the environment's own" {
    kernels libcudart.so.12
    rm "$VENV/bin/pip"
    all_say "PIP_PYTHON=$PYTHON pip install nvidia-cuda-runtime-cu12"
    echo "uv = 0.9.0" >"$VENV/pyvenv.cfg"
    all_say "uv pip install nvidia-cuda-runtime-cu12 --python $PYTHON"
}

@test "a wheel that would replace another major goes aside" {
    only_on_x86_64
    wheel nvidia-cudnn-cu12 9.10.2.21 cudnn libcudnn{,_graph}.so.9
    kernels libcudnn.so.8 libcudart.so.12
    all_say "'nvidia-cudnn-cu12<9' --no-deps --upgrade --target "
}

@test "a wheel that would overwrite another generation's goes aside, each in a directory of its own" {
    wheel nvidia-cuda-runtime-cu11 11.8.89 cuda_runtime libcudart.so.11.0
    kernels libcudnn.so.9 libcudart.so.12
    all_say "/wheels/nvidia-cudnn-cu12-ge-9-lt-10" "/wheels/nvidia-cuda-runtime-cu12"
}

@test "files that are gone or cut short are reinstalled at the pinned release" {
    torch 12
    MODULE=$SITE/torch/lib/libtorch_cuda.so
    truncate -s 100 "$SITE/nvidia/nccl/lib/libnccl.so.2"
    all_say "'nvidia-nccl-cu12==2.27.3' --no-deps --force-reinstall"
    rm "$SITE/nvidia/nccl/lib/libnccl.so.2"
    all_say "'nvidia-nccl-cu12==2.27.3' --no-deps --force-reinstall"
    rm -r "$SITE"/nvidia_nccl*
    all_say "pip install 'nvidia-nccl-cu12==2.27.3'"
}

@test "a reinstall is not advised where it would overwrite what another package needs" {
    torch 13
    package nvidia-nccl-cu12 2.29.3
    echo more >>"$SITE/nvidia/nccl/lib/libnccl.so.2"
    owns nvidia/nccl/lib/libnccl.so.2
    package boost 3.2.0 nvidia-nccl-cu12
    check 1 --strict
    prints overwritten
    omits --force-reinstall
}

@test "NVRTC's builtins are fetched in the minor that is asked for, beside another" {
    wheel nvidia-cuda-nvrtc-cu12 12.8.93 cuda_nvrtc libnvrtc.so.12 libnvrtc-builtins.so.12.8
    kernels libnvrtc-builtins.so.12.4
    all_say "'nvidia-cuda-nvrtc-cu12==12.4.*' --no-deps --upgrade --target "
}

@test "a bundled NVRTC without its builtins is given those of its own minor" {
    package jit 1.0
    library "$SITE/jit/libnvrtc.so.12" --string libnvrtc-builtins.so.12.4
    owns jit/libnvrtc.so.12
    module jit/_C.so libnvrtc.so.12 --runpath "\$ORIGIN"
    check 1
    prints "'nvidia-cuda-nvrtc-cu12==12.4.*'"
}

@test "a release is one that the oldest GPU can use" {
    kernels libcudnn.so.9 libcudart.so.12
    kernel_driver 570.86.10 0x2330
    check 1
    omits "<9.11"
    kernel_driver 570.86.10 0x1db4
    all_say "nvidia-cudnn-cu12>=9,<10,<9.11"
}

@test "a pin that the GPU cannot use is not followed" {
    kernel_driver 570.86.10 0x1db4
    package net 1.0 nvidia-cudnn-cu12==9.13.0.50
    module net/_C.so libcudnn.so.9
    check 1
    prints "<9.11"
    omits "==9.13"
}

@test "an installed cuDNN that has dropped the GPU is not called fine" {
    kernel_driver 570.86.10 0x1db4
    wheel nvidia-cudnn-cu12 9.13.0.50 cudnn libcudnn{,_graph}.so.9
    kernels libcudnn.so.9 --rpath "\$ORIGIN/../nvidia/cudnn/lib"
    check 1 --strict
}

@test "nothing is fetched for a generation that the driver or the GPU cannot run" {
    kernels libcudart.so.13
    kernel_driver 570.86.10 0x2330
    all_say "update the NVIDIA driver to 580"
    omits "pip install"
    rm -r "$ROOT/sys" && kernel_driver 580.65.06 0x1db4
    all_say "GPU is too old"
    omits "pip install" update
}

@test "a module that the driver is too old for is not given an older generation's library" {
    kernel_driver 570.86.10
    kernels libcudart.so.13 libcudnn.so.9
    check 1
    omits "pip install"
}

@test "CUDA 10's minor sonames get a use rule, which works" {
    copies "$CUDA" libcudart.so.10.2
    kernels libcudart.so.10.1 --imports cudaMalloc
    all_say "[libcudart.so.10.1]" "use = libcudart.so.10.2"
    omits "conda install"
    check 1 --json
    sandbox sh -c "$(jq -r '.fix[0]' <<<"$output")"
    imports kernels/_C.so
    ((status == 0))
}

@test "a use rule is not offered where the substitute lacks an import" {
    copies "$CUDA" libcudart.so.10.2
    library old/libcudart.so.10.1 --exports cudaGone
    kernels --needs old/libcudart.so.10.1 --imports cudaGone
    check 1
    omits "use = "
}

@test "conda is advised in a conda environment, unless it would change the generation" {
    conda_env
    kernels libcudart.so.12
    all_say "conda install 'cuda-cudart=12' -c conda-forge -p $CONDA_ENV"
    conda_package cuda-version 13.0 ""
    all_say "pip install nvidia-cuda-runtime-cu12"
    omits "conda install"
}

@test "conda is not advised for a virtual environment made inside a conda one" {
    conda_env
    venv
    kernels libcudart.so.12
    check 1 CONDA_PREFIX="$CONDA_ENV"
    prints "$PYTHON -m pip install"
    omits "conda install"
}

@test "one conda command does not ask for two generations" {
    conda_env
    kernels libcudart.so.12
    package other 1.0
    module other/_C.so libcudart.so.13
    check 1 --json
    json 'any(.fix[]; contains("cuda-cudart=12") and contains("cuda-cudart=13")) | not'
}

@test "one pip command does not ask for two majors of one package" {
    only_on_x86_64
    copies toolkit libcudart.so.12
    kernels libcudart.so.12 libcudnn.so.8
    package other 1.0
    module other/_C.so libcudart.so.12 libcudnn.so.9
    check 1 LD_LIBRARY_PATH="$T/toolkit" --json
    json 'any(.fix[]; contains("cudnn-cu12<9") and contains("cudnn-cu12>=9")) | not'
}

@test "one pip command does not ask for two wheels that write the same files" {
    copies toolkit libcudart.so.{12,13}
    kernels libcudart.so.12 libnccl.so.2
    package other 1.0
    module other/_C.so libcudart.so.13 libnccl.so.2
    check 1 LD_LIBRARY_PATH="$T/toolkit" --json
    json 'any(.fix[]; contains("nccl-cu12") and contains("nccl-cu13")) | not'
}

@test "an extension that shares its host's version numbers is taken back to them" {
    torch 12
    package torchaudio 2.11.0
    module torchaudio/_C.so libcudart.so.13 libtorch_cuda.so --imports torch_op
    check 1
    prints "'torchaudio==2.8.*'" "'torch==2.8.0'"
}

@test "a fix that fixes nothing is not printed" {
    mkdir empty && touch empty/libnvinfer.so.7
    program app --needs "$(stock libnvinfer.so.7)"
    check 1 LD_LIBRARY_PATH="$T/empty" app
    prints "is empty"
    omits LD_PRELOAD "cudashim run"
}

@test "a directory of many programs does not get a command for each" {
    copies "$CUDA" libcufft.so.11
    program bin/tool --needs "$CUDA/libcufft.so.11"
    for copy in {a..z}; do cp bin/tool "bin/$copy"; done
    check 0 --json bin
    json '.fix | length < 10'
}

@test "libnvblas gets the cuBLAS of its own installation" {
    for dir in "$CUDA" "$ROOT/opt/cuda/lib64"; do
        library "$dir/libcublas.so.12"
    done
    library "$ROOT/opt/cuda/lib64/libnvblas.so.12" --needs "$CUDA/libcublas.so.12"
    try open libnvblas.so.12 call cublasCreate_v2
    prints "cublasCreate_v2: /opt/cuda/lib64/libcublas.so.12"
}

@test "libnvblas comes from the installation of the cuBLAS that is loaded" {
    for dir in "$CUDA" "$ROOT/opt/cuda/lib64"; do
        library "$dir/libcublas.so.12"
        library "$dir/libnvblas.so.12" --needs "$dir/libcublas.so.12"
    done
    try open /opt/cuda/lib64/libcublas.so.12 open libnvblas.so.12
    loads libnvblas.so.12 /opt/cuda/lib64/libnvblas.so.12
}
