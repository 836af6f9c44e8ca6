#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# PyTorch with NVIDIA's wheels works alone, so there must be nothing to do or to report.

load ../real/common

pytorch() {
    venv torch numpy cudnn-9 {cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-12
}

USE_TORCH="
import torch
print(torch.version.cuda, torch.backends.cudnn.version(), torch.cuda.nccl.version())
print(torch.cuda.is_available(), (torch.ones(2, 2) @ torch.ones(2, 2)).sum().item())
print(cudnn_tensor_bytes('libcudnn.so.9'))"

@test "PyTorch maps exactly the same files with the shim, and the log is empty" {
    pytorch
    unchanged "${PROBE[@]}" "$USE_TORCH"
    [ "${lines[*]}" = "12.8 91002 (2, 27, 3) False 8.0 480" ]
    logged 0 '*'
    mapped 1 '*/libtorch_cuda.so'
}

@test "PyTorch is as untouched beside a driver and a toolkit of another generation" {
    pytorch
    toolkit cudart-13 cublas-13 nvrtc-13 nvjitlink-13 driver-595
    on_loader_path "$TOOLKIT"
    kernel_driver 595.45.04
    unchanged "${PROBE[@]}" "$USE_TORCH"
    logged 0 '*'
}

@test "PyTorch, whose RPATH outranks a too-old nvJitLink in LD_LIBRARY_PATH, is left alone" {
    pytorch
    toolkit nvjitlink-12.0
    unchanged LD_LIBRARY_PATH="$TOOLKIT" "${PROBE[@]}" "$USE_TORCH"
    logged 0 '*'
    mapped 1 "$SITE/nvidia/nvjitlink/lib/libnvJitLink.so.12"
}

@test "check: nothing is broken in a healthy PyTorch environment" {
    pytorch
    package_libs "$ROOT/usr/lib64-nvidia" driver-595
    on_loader_path /usr/lib64-nvidia
    kernel_driver 595.45.04
    succeeds sandbox VIRTUAL_ENV="$VENV" "$CUDASHIM" check --strict
    succeeds sandbox "$CUDASHIM" check --strict "$SITE"
}
