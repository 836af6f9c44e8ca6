#!/usr/bin/env bats
# To add an environment: pin its packages in tests/lib/packages.txt, furnish the machine, and name
# to `judge` each distribution that uses CUDA. A new distribution needs code in programs/reach.bash.

load common

@test "the pinned PyTorch" {
    venv "${TORCH_12[@]}" numpy
    judge torch
}

@test "the newest PyTorch" {
    venv torch-13
    judge torch
}

@test "the pinned PyTorch with its torchvision and torchaudio" {
    venv "${TORCH_12[@]}" vision-2.8 audio-2.8 numpy
    judge torch torchvision torchaudio
}

@test "the newest PyTorch with its torchvision and torchaudio" {
    venv torch-13 vision-13 audio-13 numpy-2
    judge torch torchvision torchaudio
}

@test "the newest PyTorch with a torchvision for CUDA 12" {
    venv torch-13 vision-2.8 numpy-2
    judge torch torchvision
}

@test "the pinned PyTorch with the torchaudio of the release before" {
    venv "${TORCH_12[@]}" audio-2.7 numpy
    judge torch torchaudio
}

@test "the newest PyTorch, its NCCL overwritten by the wheel for CUDA 12" {
    venv torch-13 nccl-12
    judge torch
}

@test "the newest PyTorch with bitsandbytes" {
    venv torch-13 bitsandbytes numpy-2
    judge torch bitsandbytes
}

@test "CTranslate2 4.4 beside the pinned PyTorch, which has no cuDNN 8" {
    venv "${TORCH_12[@]}" ctranslate2-4.4 numpy
    judge torch ctranslate2
}

@test "CTranslate2 4.6 beside the newest PyTorch" {
    venv torch-13 ctranslate2-4 numpy-2
    judge torch ctranslate2
}

@test "numba-cuda without NVVM" {
    venv numba-cuda bindings-12 pathfinder numpy {cudart,nvrtc,nvjitlink}-12
    judge numba-cuda
}

@test "numba-cuda with NVVM" {
    venv numba-cuda bindings-12 pathfinder numpy {cudart,nvrtc,nvjitlink,nvcc}-12
    judge numba-cuda
}

@test "JAX's plugin alone" {
    only_if_full JAX
    venv jax numpy-2
    judge jax-cuda12-plugin
}

@test "JAX's plugin with NVIDIA's wheels" {
    only_if_full JAX
    venv jax numpy-2 "${CUDA_12[@]}" {cupti,nccl,nvcc,nvshmem}-12
    judge jax-cuda12-plugin
}

@test "TensorFlow alone" {
    only_if_full TensorFlow
    venv tensorflow numpy-2
    judge tensorflow
}

@test "TensorFlow with NVIDIA's wheels" {
    only_if_full TensorFlow
    venv tensorflow numpy-2 "${CUDA_12[@]}" {cupti,nccl,nvcc}-12
    judge tensorflow
}

@test "Paddle on a runtime image" {
    only_if_full "all of CUDA 11"
    venv paddle numpy
    toolkit cudnn-8 {cudart,cublas,cufft,curand,cusolver,cusparse,nvrtc,nccl}-11
    on_loader_path "$TOOLKIT"
    judge paddlepaddle-gpu
}

@test "CuPy from conda-forge" {
    only_if_full "conda-forge's CUDA 12"
    conda_env conda-cupy
    judge cupy
}

@test "the newest ONNX Runtime with no CUDA library" {
    only_if_full "ONNX Runtime for CUDA 13"
    venv onnxruntime-13 numpy-2
    judge onnxruntime-gpu
}

@test "CuPy for CUDA 13 with NVIDIA's wheels" {
    only_if_full "CuPy and all of CUDA 13"
    venv cupy-13 pathfinder numpy-2 {cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-13
    judge cupy-cuda13x
}

@test "CuPy for CUDA 12 beside the newest PyTorch" {
    venv torch-13 cupy-12 numpy-2
    judge torch cupy-cuda12x
}

@test "the pinned PyTorch with its xFormers" {
    only_if_full xFormers
    venv "${TORCH_12[@]}" xformers-2.8 numpy
    judge torch xformers
}

@test "the newest PyTorch with an xFormers for CUDA 12" {
    only_if_full xFormers
    venv torch-13 xformers-2.8 numpy-2
    judge torch xformers
}

@test "Faiss with the wheels that it requires" {
    venv faiss numpy-2 {cudart,cublas}-12
    judge faiss-gpu-cu12
}

@test "XGBoost beside the newest PyTorch" {
    venv torch-13 xgboost numpy-2
    judge torch xgboost
}

@test "Warp alone" {
    venv warp numpy-2
    judge warp-lang
}

@test "llama.cpp from conda-forge, for CUDA 12, on a toolkit for 13" {
    conda_env llama-12
    # shellcheck disable=SC2034 # The environment has no Python of its own.
    PROBE[0]=$PYTHON
    toolkit {cudart,cublas}-13
    on_loader_path "$TOOLKIT"
    judge llama-cpp
}
