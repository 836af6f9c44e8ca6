#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# CTranslate2 3 (built for cuBLAS 11) and 4 (for 12) run a generated model on the GPU with only a
# newer cuBLAS, and must match their own CPU output. Tests named "GPU" skip without one.
#
# int8 is reported to fail with CUBLAS_STATUS_NOT_SUPPORTED, on cuBLAS 13 and on sm_120 GPUs. The
# cause found on sm_120 is an output layer whose size is no multiple of 4, such as Whisper's, at some
# batch sizes. CTranslate2 pads it for float16, but in the pinned releases not for int8:
#
#     https://github.com/OpenNMT/CTranslate2/issues/1933
#     https://github.com/OpenNMT/CTranslate2/pull/1937
#     https://github.com/OpenNMT/CTranslate2/pull/1982
#
# So that size has tests of its own, and a control on the cuBLAS that CTranslate2 was built for.
#
# Without a network, set the variables that libraries.bats describes, and GPU_PYTHON to a Python
# that can import ctranslate2 (a wheel of about 40 MB), numpy and yaml. PYTHONPATH is passed on.
# Tests of the other release skip.

load common

WHISPER=(--vocabulary 51865)

# use_ctranslate2 RELEASE: sets $TRANSLATE.
use_ctranslate2() {
    if [[ -z ${GPU_PYTHON:-} ]]; then
        venv "ctranslate2-$1" numpy
    else
        succeeds "$GPU_PYTHON" -c 'import importlib.metadata as m; print(m.version("ctranslate2"))'
        [[ $output == "$1".* ]] || skip "GPU_PYTHON has CTranslate2 $output"
    fi
    TRANSLATE=("${GPU_PYTHON:-$VENV/bin/python}" "$GPU_FIXTURES/translate.py")
}

# on_cpu RELEASE
on_cpu() {
    use_ctranslate2 "$1"
    succeeds "${TRANSLATE[@]}" cpu float32
    succeeds "${TRANSLATE[@]}" cpu float32 "${WHISPER[@]}"
    fails_with WRONG "${TRANSLATE[@]}" cpu float32 --other-weights
    CUDA_VISIBLE_DEVICES='' run "-$EXIT_UNAVAILABLE" "${TRANSLATE[@]}" cuda float32
}

# on_cpu_in_int8 RELEASE
on_cpu_in_int8() {
    grep -q _vnni /proc/cpuinfo || skip "without VNNI, CTranslate2's int8 is too inexact to compare"
    use_ctranslate2 "$1"
    succeeds "${TRANSLATE[@]}" cpu int8
    succeeds "${TRANSLATE[@]}" cpu int8 "${WHISPER[@]}"
    fails_with WRONG "${TRANSLATE[@]}" cpu int8 --other-weights
}

# on_gpu RELEASE RUN_ON TYPE [OPTION...]
on_gpu() {
    local requested=libcublas.so.$(($1 == 3 ? 11 : 12))
    needs_gpu "$2"
    use_ctranslate2 "$1"
    use_libraries "$2" cublas
    needs_missing "$requested"
    run --separate-stderr with_libraries "$CUDASHIM" run "${TRANSLATE[@]}" cuda "${@:3}"
    [[ $output != "no device: "* ]] || no_gpu "$output"
    ((status != EXIT_UNAVAILABLE)) || skip "$output"
    remapped "$requested" "libcublas.so.$2"
    ((status == 0))
    contains "$output" "$3: matches"
}

@test "CTranslate2 3 runs the model on the CPU, where other weights do not match" {
    on_cpu 3
}

@test "CTranslate2 4 runs the model on the CPU, where other weights do not match" {
    on_cpu 4
}

@test "so do both in int8" {
    on_cpu_in_int8 3
    rm -r "$VENV"
    on_cpu_in_int8 4
}

@test "GPU: CTranslate2 3 on cuBLAS 12, float32" {
    on_gpu 3 12 float32
}

@test "GPU: CTranslate2 3 on cuBLAS 12, float16" {
    on_gpu 3 12 float16
}

@test "GPU: CTranslate2 3 on cuBLAS 12, int8" {
    on_gpu 3 12 int8
}

@test "GPU: CTranslate2 3 on cuBLAS 12, int8_float16" {
    on_gpu 3 12 int8_float16
}

@test "GPU: CTranslate2 3 on cuBLAS 12, int8 with an unaligned vocabulary" {
    on_gpu 3 12 int8 "${WHISPER[@]}"
}

@test "GPU: CTranslate2 3 on cuBLAS 13, float32" {
    on_gpu 3 13 float32
}

@test "GPU: CTranslate2 3 on cuBLAS 13, float16" {
    on_gpu 3 13 float16
}

@test "GPU: CTranslate2 3 on cuBLAS 13, int8" {
    on_gpu 3 13 int8
}

@test "GPU: CTranslate2 3 on cuBLAS 13, int8_float16" {
    on_gpu 3 13 int8_float16
}

@test "GPU: CTranslate2 3 on cuBLAS 13, int8 with an unaligned vocabulary" {
    on_gpu 3 13 int8 "${WHISPER[@]}"
}

@test "GPU: CTranslate2 4 on cuBLAS 13, float32" {
    on_gpu 4 13 float32
}

@test "GPU: CTranslate2 4 on cuBLAS 13, float16" {
    on_gpu 4 13 float16
}

@test "GPU: CTranslate2 4 on cuBLAS 13, int8" {
    on_gpu 4 13 int8
}

@test "GPU: CTranslate2 4 on cuBLAS 13, int8_float16" {
    on_gpu 4 13 int8_float16
}

@test "GPU: CTranslate2 4 on cuBLAS 13, int8 with an unaligned vocabulary" {
    on_gpu 4 13 int8 "${WHISPER[@]}"
}

@test "GPU: CTranslate2 3 on its own cuBLAS 11, int8 with an unaligned vocabulary (control)" {
    on_gpu 3 11 int8 "${WHISPER[@]}"
}

@test "GPU: CTranslate2 4 on its own cuBLAS 12, int8 with an unaligned vocabulary (control)" {
    on_gpu 4 12 int8 "${WHISPER[@]}"
}
