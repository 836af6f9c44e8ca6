#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# Released packages that fail as installed load under plain Python after `cudashim fix`.

load common

# What `pip install 'onnxruntime-gpu[cuda,cudnn]'` adds.
ONNXRUNTIME_EXTRAS=(cudnn-9 {cudart,cublas,cufft,curand,nvjitlink,nvrtc}-12)

with_pip() {
    venv "$@"
    "$VENV/bin/python" -m ensurepip
    working_driver
}

with_uv() {
    venv "$@"
    install -D "$(package_dir uv)/bin/uv" "$ROOT/usr/local/bin/uv"
    ACTIVE+=(PATH="$VENV/bin:/usr/local/bin:/usr/bin")
    working_driver
}

store() {
    echo "$SITE/_cudashim"
}

installed() {
    find "$SITE" -path "$(store)" -prune -o \
        -type f \( -name '*.so*' -o -name RECORD \) -printf '%p %i %s %T@\n' | sort
}

# fixes DISTRIBUTION TEXT: it fails with TEXT before, and works after. No installed file changes.
fixes() {
    local before
    before=$(installed)
    fails_with "$2" sandbox "${PROBE[@]}" "${REACH[$1]}"
    run -1 sandbox "${ACTIVE[@]}" "$CUDASHIM" check

    succeeds sandbox "${ACTIVE[@]}" "${NETWORK[@]}" "$CUDASHIM" fix --yes
    succeeds sandbox "${PROBE[@]}" "${REACH[$1]}"
    succeeds sandbox "${ACTIVE[@]}" "$CUDASHIM" check
    diff <(echo "$before") <(installed)
}

# beside_pytorch DISTRIBUTION: the two work in one process, whichever comes first.
beside_pytorch() {
    succeeds sandbox "${PROBE[@]}" "${REACH[torch]}${REACH[$1]}"
    succeeds sandbox "${PROBE[@]}" "${REACH[$1]}${REACH[torch]}"
}

@test "onnxruntime for CUDA 12 beside PyTorch for 13" {
    with_pip torch-13 onnxruntime numpy-2
    fixes onnxruntime-gpu "the CUDA provider did not load"
    beside_pytorch onnxruntime-gpu
    report_size "$(store)" "${ONNXRUNTIME_EXTRAS[@]}"
}

@test "CuPy for CUDA 12 beside PyTorch for 13, with uv and no pip" {
    with_uv torch-13 cupy-12 numpy-2
    fixes cupy-cuda12x "cannot open shared object file"
    beside_pytorch cupy-cuda12x
    report_size "$(store)" {cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-12
}

@test "CTranslate2 4.4, which needs cuDNN 8, beside PyTorch 2.8, which needs 9" {
    with_pip "${TORCH_12[@]}" ctranslate2-4.4 numpy
    fixes ctranslate2 libcudnn_ops_infer.so.8
    beside_pytorch ctranslate2
    report_size "$(store)" cudnn-8-for-12
}

@test "JAX's plugin alone" {
    with_pip jax numpy-2
    fixes jax-cuda12-plugin "Unable to load CUDA"
    report_size "$(store)" cudnn-9 \
        {cudart,cublas,cufft,cupti,cusolver,cusparse,nccl,nvcc,nvjitlink,nvrtc,nvshmem}-12
}

@test "a Jupyter kernel that was started before the fix needs no restart" {
    with_pip torch-13 onnxruntime numpy-2 jupyter
    cp -R "$SOURCE/python/cudashim" "$SITE"
    cp "$SHIM" "$SITE/cudashim"
    succeeds sandbox "${ACTIVE[@]}" "${NETWORK[@]}" python "$BATS_TEST_DIRNAME/fixtures/notebook.py" \
        "import torch" \
        "${REACH[onnxruntime-gpu]}" \
        "!$CUDASHIM fix --yes"$'\nassert _exit_code == 0' \
        "import cudashim; cudashim.enable()" \
        "${REACH[onnxruntime-gpu]}" \
        "assert torch.backends.cudnn.version()"
    contains "$stderr" "the CUDA provider did not load"
    [ "${lines[*]}" = "ok error ok ok ok ok" ]
    report_size "$(store)" "${ONNXRUNTIME_EXTRAS[@]}"
}

@test "conda's own Python is enabled" {
    conda_env conda-cupy
    toolkit cudart-13
    opens=("${ACTIVE[@]}" python -c 'import ctypes; ctypes.CDLL("libcudart.so.13")')
    fails_with "cannot open shared object file" sandbox "${opens[@]}"
    succeeds sandbox "${ACTIVE[@]}" "$CUDASHIM" enable
    contains "$output" "$CONDA_ENV/lib/python3.11/site-packages/cudashim.pth"
    succeeds sandbox "${opens[@]}"
}
