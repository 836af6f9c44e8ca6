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

@test "a missing library is to be fetched by fix, and there is no second way" {
    kernels libcudart.so.12
    all_say "cudashim fix"
    check 1 --json
    json '.fix == ["'"$CUDASHIM"' fix --yes"]'
    would_fetch nvidia-cuda-runtime-cu12
}

@test "the command repeats the paths, the driver and the caller that were given" {
    kernels libcudart.so.12
    check 1 --driver 570 "$MODULE"
    [[ ${lines[-1]} == "  $CUDASHIM fix --driver 570 $MODULE" ]]
    shim "$ACTIVE" explain --for "$MODULE" libcudnn.so.9
    run sandbox "$ACTIVE" sh -c "${lines[-1]} --dry-run"
    prints "nvidia-cudnn-cu12>=9"
}

@test "the installer is the environment's own" {
    torch 13
    package vision 0.25.0 torch==2.10.0
    MODULE=$SITE/vision/_C.so
    module vision/_C.so libcudart.so.13 libtorch_cuda.so --imports torch_gone
    rm "$VENV/bin/pip"
    check 1 && prints "PIP_PYTHON=$PYTHON pip install --upgrade 'vision>=0.25.0'"
    echo "uv = 0.9.0" >>"$VENV/pyvenv.cfg"
    check 1 && prints "uv pip install --upgrade-package vision 'vision>=0.25.0' 'torch==2.11.0' --python $PYTHON"
    touch poetry.lock
    check 1 && prints "poetry -C $T add 'vision>=0.25.0' 'torch==2.11.0'"
    touch uv.lock
    check 1 && prints "uv add --project $T --upgrade-package vision 'vision>=0.25.0' 'torch==2.11.0'"
}

@test "another major of an installed wheel is fetched" {
    only_on_x86_64
    wheel nvidia-cudnn-cu12 9.10.2.21 cudnn libcudnn{,_graph}.so.9
    kernels libcudnn.so.8 libcudart.so.12
    would_fetch 'nvidia-cudnn-cu12<9' nvidia-cuda-runtime-cu12
}

@test "files that are gone or cut short are fetched in the pinned release" {
    torch 12
    truncate -s 100 "$SITE/nvidia/nccl/lib/libnccl.so.2"
    would_fetch nvidia-nccl-cu12==2.27.3
    rm "$SITE/nvidia/nccl/lib/libnccl.so.2"
    would_fetch nvidia-nccl-cu12==2.27.3
    rm -r "$SITE"/nvidia_nccl*
    would_fetch nvidia-nccl-cu12==2.27.3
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
    would_fetch 'nvidia-cuda-nvrtc-cu12==12.4.*'
}

@test "a bundled NVRTC without its builtins is given those of its own minor" {
    package jit 1.0
    library "$SITE/jit/libnvrtc.so.12" --string libnvrtc-builtins.so.12.4
    owns jit/libnvrtc.so.12
    module jit/_C.so libnvrtc.so.12 --runpath "\$ORIGIN"
    would_fetch 'nvidia-cuda-nvrtc-cu12==12.4.*'
}

@test "a release is one that the oldest GPU can use" {
    kernels libcudnn.so.9 libcudart.so.12
    kernel_driver 570.86.10 0x2330
    would_fetch 'nvidia-cudnn-cu12>=9,<10' nvidia-cuda-runtime-cu12
    kernel_driver 570.86.10 0x1db4
    would_fetch 'nvidia-cudnn-cu12>=9,<10,<9.11' nvidia-cuda-runtime-cu12
}

@test "a pin that the GPU cannot use is not followed" {
    kernel_driver 570.86.10 0x1db4
    package net 1.0 nvidia-cudnn-cu12==9.13.0.50
    module net/_C.so libcudnn.so.9
    would_fetch 'nvidia-cudnn-cu12>=9,<10,<9.11'
}

@test "an installed cuDNN that has dropped the GPU is not called fine" {
    kernel_driver 570.86.10 0x1db4
    wheel nvidia-cudnn-cu12 9.13.0.50 cudnn libcudnn{,_graph}.so.9
    kernels libcudnn.so.9 --rpath "\$ORIGIN/../nvidia/cudnn/lib"
    check 1 --strict
    prints "no longer supports this GPU" "'nvidia-cudnn-cu12>=9,<10,<9.11' --no-deps --force-reinstall"
}

@test "a rescue passes over such a cuDNN too" {
    kernel_driver 570.86.10 0x1db4
    for release in 9.14.0 9.5.1; do
        for part in "" _graph; do
            library "$ROOT/opt/cuda-$release/lib64/libcudnn$part.so.$release" --soname "libcudnn$part.so.9"
        done
    done
    try open libcudnn.so.9
    loads libcudnn.so.9 /opt/cuda-9.5.1/lib64/libcudnn.so.9.5.1
}

@test "nothing is fetched for a generation that the driver or the GPU cannot run" {
    kernels libcudart.so.13
    kernel_driver 570.86.10 0x2330
    all_say "update the NVIDIA driver to 580"
    would_fetch
    rm -r "$ROOT/sys" && kernel_driver 580.65.06 0x1db4
    all_say "GPU is too old"
    omits update
    would_fetch
}

@test "a module that the driver is too old for is not given an older generation's library" {
    kernel_driver 570.86.10
    kernels libcudart.so.13 libcudnn.so.9
    would_fetch
}

@test "CUDA 10's minor sonames get a use rule, which works" {
    copies "$CUDA" libcudart.so.10.2
    kernels libcudart.so.10.1 --imports cudaMalloc
    all_say "[libcudart.so.10.1]" "use = libcudart.so.10.2"
    omits "conda install"
    check 1 --json
    sandbox sh -c "$(jq -r '.fix[] | select(contains("use = "))' <<<"$output")"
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

@test "what no wheel has is to come from conda, unless that would change the generation" {
    conda_env
    kernels libcupti.so.11.4
    all_say "conda install 'cudatoolkit=11.4' -c conda-forge -p $CONDA_ENV"
    conda_package cuda-version 13.0 ""
    check 1
    omits "conda install"
}

@test "conda is not advised for a virtual environment made inside a conda one" {
    conda_env
    venv
    kernels libcupti.so.11.4
    check 1 CONDA_PREFIX="$CONDA_ENV"
    omits "conda install"
}

@test "two majors of one wheel, and two wheels that write the same files, are each fetched" {
    only_on_x86_64
    kernels libcudart.so.12 libcudnn.so.8 libnccl.so.2
    package other 1.0
    module other/_C.so libcudart.so.13 libcudnn.so.9 libnccl.so.2
    shim "$ACTIVE" fix --dry-run
    prints 'nvidia-cudnn-cu12<9' nvidia-cudnn-cu13 nvidia-nccl-cu12 nvidia-nccl-cu13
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
