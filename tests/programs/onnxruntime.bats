#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# onnxruntime opens its CUDA provider, which is linked to six of NVIDIA's libraries. With no GPU,
# a provider that loaded reports cudart's error; either way the session then runs on the CPU.

load ../real/common

RUN_MODEL="
import numpy, onnxruntime, onnxruntime.datasets
model = onnxruntime.datasets.get_example('mul_1.onnx')
session = onnxruntime.InferenceSession(model, providers=['CUDAExecutionProvider'])
print('sum', session.run(None, {'X': numpy.ones((3, 2), 'f')})[0].sum())"
NOT_LOADED="Failed to load library libonnxruntime_providers_cuda.so"

provider_loads() {
    succeeds sandbox "${PROBE[@]}" "$RUN_MODEL"
    contains "$stderr" "$NOT_LOADED"

    succeeds shimmed "${PROBE[@]}" "$RUN_MODEL"
    count_is 0 "*$NOT_LOADED*" <<<"$stderr"
    contains "$output$stderr" "CUDA driver version is insufficient"
    contains "$output" "sum 21.0"
}

@test "onnxruntime's CUDA provider loads from wheels that are off the path" {
    venv onnxruntime numpy {cudart,cublas,cufft,curand}-12 cudnn-9
    provider_loads
    for name in libcu{blas,blasLt,dart}.so.12 libcudnn.so.9 libcufft.so.11 libcurand.so.10; do
        logged 1 "$name -> $SITE/nvidia/*/lib/$name *"
    done
}

@test "onnxruntime for CUDA 12 on 13 is refused, and loads once the small cudart 12 wheel is installed" {
    venv onnxruntime numpy {cudart,cublas,cufft,curand}-13 cudnn-9
    succeeds shimmed "${PROBE[@]}" "$RUN_MODEL"
    contains "$stderr" "$NOT_LOADED"
    logged 0 '* -> /*'
    logged 1 'libcudart.so.12 not replaced by *; try: cudashim fix */libonnxruntime_providers_cuda.so'
    logged 1 '*'

    package_link "$SITE" cudart-12
    provider_loads
    logged 1 "libcudart.so.12 -> $SITE/nvidia/cuda_runtime/lib/libcudart.so.12 *"
    logged 1 "libcublas.so.12 -> $SITE/nvidia/cu13/lib/libcublas.so.13 *"
    mapped 1 '*/libcudart.so.12'
    mapped 1 '*/libcublas.so.13'
}
