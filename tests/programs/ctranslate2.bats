#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# CTranslate2 opens cuBLAS by soname on first use, from wrappers that have cuBLAS's own names.
# Without a GPU its Python interface stops before that, so these tests call a wrapper.

load ../real/common

# Prints what cuBLAS says to a null handle.
CALL_CUBLAS="
import ctranslate2
[library] = Path(ctranslate2.__file__).parent.parent.glob('ctranslate2.libs/libctranslate2*')
print(CDLL(library).cublasSetStream_v2(None, None))"
CUBLAS_STATUS_NOT_INITIALIZED=1

# reaches_cublas RELEASE WANTED INSTALLED
reaches_cublas() {
    venv "ctranslate2-$1" numpy "cublas-$3"
    rescues "Library libcublas.so.$2 is not found or cannot be loaded" "${PROBE[@]}" "$CALL_CUBLAS"
    contains "$output" "Loaded cuBLAS library version $3."
    [ "${lines[-1]}" = "$CUBLAS_STATUS_NOT_INITIALIZED" ]
    logged 1 "libcublas.so.$2 -> $SITE/nvidia/*/libcublas.so.$3 *for libctranslate2*"
    logged 1 '*'
}

@test "CTranslate2 3, built for cuBLAS 11, reaches 12" {
    reaches_cublas 3 11 12
}

@test "CTranslate2 3, built for cuBLAS 11, reaches 13" {
    reaches_cublas 3 11 13
}

@test "CTranslate2 4, built for cuBLAS 12, reaches 13" {
    reaches_cublas 4 12 13
}

@test "CTranslate2 4 reaches cuBLAS 12's wheel, which is off the path" {
    reaches_cublas 4 12 12
}

@test "CTranslate2 4's bundled cuDNN, which has no parts, gets those of the wheel" {
    venv ctranslate2-4 numpy cudnn-9
    rescues "libcudnn_ops.so" "${PROBE[@]}" "
import ctranslate2
[library] = Path('$SITE').glob('ctranslate2.libs/libcudnn*')
print(cudnn_tensor_bytes(library))"
    [ "$output" = 480 ]
    logged 1 "libcudnn_ops.so* -> $SITE/nvidia/cudnn/lib/libcudnn_ops.so.9 *"
    mapped 1 "$SITE/nvidia/cudnn/lib/libcudnn_ops.so.9"
}

@test "check: the cuBLAS that CTranslate2 opens later is seen, and the parts that its cuDNN lacks" {
    venv ctranslate2-3 numpy cublas-13
    run -1 sandbox "$CUDASHIM" check --all "$SITE/ctranslate2.libs"
    contains "$output" "libcudnn_ops_infer.so.8 not found"
    contains "$output" "libcublas.so.11 -> $SITE/nvidia/cu13/lib/libcublas.so.13"
}
