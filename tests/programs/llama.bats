#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# llama.cpp for CUDA 12 is an executable whose own libraries are linked to cudart, cuBLAS and the
# driver, so only `cudashim run` can start it.

load ../real/common

@test "llama.cpp for CUDA 12 starts on 13 once the small cudart 12 package is installed" {
    CONDA_ENV=$WORK/env
    package_link "$CONDA_ENV" llama-12
    toolkit cudart-13 cublas-13
    package_libs "$ROOT/usr/lib64-nvidia" driver-595
    on_loader_path /usr/lib64-nvidia "$TOOLKIT"
    kernel_driver 595.45.04
    llama=("$CONDA_ENV/bin/llama-cli" --version)
    run_llama=(sandbox CONDA_PREFIX="$CONDA_ENV" "$CUDASHIM" run "${llama[@]}")

    fails_with "libcudart.so.12: cannot open" "${run_llama[@]}"
    logged 1 'libcudart.so.12 not replaced by *; try: cudashim fix *llama-cli'
    logged 0 '* -> /*'
    run -1 sandbox CONDA_PREFIX="$CONDA_ENV" "$CUDASHIM" fix --dry-run "${llama[0]}"
    count_is 1 'nvidia-cuda-runtime-cu12 *' <<<"$output"

    package_libs "$CONDA_ENV/lib" cudart-12
    fails_with "libcublas.so.12: cannot open" sandbox "${llama[@]}"
    succeeds "${run_llama[@]}"
    contains "$stderr" "version: "
    contains "$stderr" ggml_cuda_init
    logged 1 "libcublas.so.12 -> $TOOLKIT/libcublas.so.13 *"
}
