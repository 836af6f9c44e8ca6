#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# PaddlePaddle, built for CUDA 11, opens libraries by the names that only -dev packages install.

load ../real/common

runtime_image() {
    venv paddle numpy
    toolkit "$@"
    on_loader_path "$TOOLKIT"
}

@test "Paddle finds cuDNN on a runtime image without .so links" {
    runtime_image cudart-11 cublas-11 cudnn-8
    code="import paddle; print(paddle.base.core.cudnn_version())"
    succeeds sandbox "${PROBE[@]}" "$code"
    contains "$stderr" "(libcudnn.so) that Paddle depends on is not configured correctly"
    [ "$output" = -1 ]

    succeeds shimmed "${PROBE[@]}" "$code"
    [ "$output" = 8906 ]
    logged 1 "libcudnn.so -> $TOOLKIT/libcudnn.so.8 *"
}

# Without a GPU no operator gets as far as cuBLAS, so this calls Paddle's loader for it.
@test "Paddle finds cuBLAS on a runtime image without .so links" {
    runtime_image cudart-11 cublas-11
    rescues "(libcublas.so) that Paddle depends on is not configured correctly" "${PROBE[@]}" "
import paddle
CDLL('libphi.so')._ZN3phi7dynload18GetCublasDsoHandleEv()"
    logged 1 "libcublas.so -> $TOOLKIT/libcublas.so.11 *"
    mapped 1 "$TOOLKIT/libcublas.so.11"
}
