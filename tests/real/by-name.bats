#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# Programs that open NVIDIA's libraries by name.

load common

# opens_both_on MAJOR
opens_both_on() {
    toolkit "cublas-$1"
    rescues "libcublas.so.11: cannot open shared object file" "$PYTHON" -c \
        "import ctypes; ctypes.CDLL('libcublas.so.11'); ctypes.CDLL('libcublas.so')"

    succeeds shimmed "${PROBE[@]}" "print(*map(major, ['libcublas.so.11', 'libcublas.so'] * 2))"
    [ "$output" = "$1 $1 $1 $1" ]
    logged 1 "libcublas.so.11 -> $TOOLKIT/libcublas.so.$1 (newer major*"
    logged 1 "libcublas.so -> $TOOLKIT/libcublas.so.$1 *"
    logged 2 '*'
}

@test "libcublas.so.11 and libcublas.so load on a machine with only cuBLAS 12" {
    opens_both_on 12
}

@test "libcublas.so.11 and libcublas.so load on a machine with only cuBLAS 13" {
    opens_both_on 13
}

@test "the wheel of CUDA 13 is found in a venv that was never activated" {
    venv cublas-13
    rescues libcublas.so.12 "${PROBE[@]}" "print(major('libcublas.so.12'))"
    [ "$output" = 13 ]
    logged 1 "libcublas.so.12 -> $SITE/nvidia/cu13/lib/libcublas.so.13 *"
}

@test "a real cuBLAS 11 far away wins over a nearer 13" {
    venv cublas-13
    toolkit cublas-11
    rescues libcublas.so.11 "${PROBE[@]}" "print(major('libcublas.so.11'))"
    [ "$output" = 11 ]
    mapped 0 '*.so.13'
}

@test "cuBLAS and cuBLASLt come from one installation" {
    venv cublas-12
    rm "$SITE/nvidia/cublas/lib/libcublasLt.so.12"
    toolkit cublas-12
    rescues libcublas.so.12 "${PROBE[@]}" "CDLL('libcublas.so.12')"
    mapped 2 "$TOOLKIT/libcublas*"
    mapped 0 "$SITE/*"
}

@test "an older major is never taken" {
    toolkit cublas-12
    refuses libcublas.so.13 "${PROBE[@]}" "CDLL('libcublas.so.13')"
    mapped 0 '*/libcublas*'
}

@test "a truncated download is passed over" {
    venv cublas-12
    lib=$SITE/nvidia/cublas/lib/libcublas.so.12
    head -c 10M "$lib" >"$lib.part"
    mv "$lib.part" "$lib"
    toolkit cublas-12
    rescues libcublas.so.12 "${PROBE[@]}" "CDLL('libcublas.so.12')"
    logged 1 "libcublas.so.12 -> $TOOLKIT/libcublas.so.12 *"
}

@test "cuRAND from off the path gives its known value" {
    venv curand-12
    rescues libcurand.so "${PROBE[@]}" "print(curand_first('libcurand.so', seed=42))"
    [ "$output" = 300737663 ]
}

@test "NVRTC 12 from off the path finds its builtins and compiles" {
    venv nvrtc-12
    rescues libnvrtc.so.12 "${PROBE[@]}" "print(nvrtc_ptx('libnvrtc.so.12'))"
    contains "$output" ".entry twice"
    mapped 1 "$SITE/nvidia/cuda_nvrtc/lib/libnvrtc-builtins.so.12.8"
}

@test "NVRTC 13 stands in for 12 only by a rule" {
    toolkit nvrtc-13
    refuses libnvrtc.so.12 "${PROBE[@]}" "CDLL('libnvrtc.so.12')"
    logged 1 'libnvrtc.so.12 not replaced by *; try: cudashim fix libnvrtc.so.12'

    rule '[libnvrtc.so.12]' 'use = libnvrtc.so.13'
    succeeds shimmed "${PROBE[@]}" "print(nvrtc_ptx('libnvrtc.so.12'))"
    contains "$output" "release 13.0"
    contains "$output" ".entry twice"
}

@test "cuDNN 9 that works alone still finds its parts through its RUNPATH" {
    venv cudnn-9
    unchanged "${PROBE[@]}" "print(cudnn_tensor_bytes('$SITE/nvidia/cudnn/lib/libcudnn.so.9'))"
    [ "$output" = 480 ]
    mapped 1 '*/libcudnn_ops.so.9'
}

@test "cuDNN 9 from off the path finds its parts" {
    venv cudnn-9
    rescues libcudnn.so.9 "${PROBE[@]}" "print(cudnn_tensor_bytes('libcudnn.so.9'))"
    [ "$output" = 480 ]
    mapped 1 "$SITE/nvidia/cudnn/lib/libcudnn_ops.so.9"
}

@test "cuDNN 8 from off the path finds its parts" {
    venv cudnn-8
    rescues libcudnn.so.8 "${PROBE[@]}" "print(cudnn_tensor_bytes('libcudnn.so.8'))"
    [ "$output" = 480 ]
    mapped 1 "$SITE/nvidia/cudnn/lib/libcudnn_ops_infer.so.8"
}

@test "cuDNN 9 without its parts, which would abort later, is refused" {
    toolkit cudnn-9
    rm "$ROOT$TOOLKIT"/libcudnn_*
    refuses libcudnn.so.9 "${PROBE[@]}" "CDLL('libcudnn.so.9')"
    logged 1 'libcudnn.so.9 not replaced by *libcudnn_graph*'
}

@test "cuDNN 8 is refused on a machine with 9, even with a rule" {
    venv cudnn-9 cublas-12
    refuses "libcudnn.so.8: cannot open shared object file" "${PROBE[@]}" "CDLL('libcudnn.so.8')"
    logged 1 "libcudnn.so.8 not replaced by */libcudnn.so.9: *; try: cudashim fix libcudnn.so.8"
    mapped 0 '*/libcudnn*'

    rule '[libcudnn.so.8]' 'use = libcudnn.so.9'
    refuses libcudnn.so.8 "${PROBE[@]}" "CDLL('libcudnn.so.8')"
}
