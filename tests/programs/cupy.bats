#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# CuPy for CUDA 11 has one extension module for each library, linked to it.

load ../real/common

# cupy_on GENERATION
cupy_on() {
    venv cupy-11 numpy
    toolkit {cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-"$1"
}

# imports_on GENERATION CUFFT CUSOLVER
imports_on() {
    cupy_on "$1"
    rescues libcublas.so.11 "${PROBE[@]}" "import cupy_backends.cuda.libs.cublas"
    logged 1 "libcublas.so.11 -> $TOOLKIT/libcublas.so.$1 *"

    rescues libcufft.so.10 "${PROBE[@]}" "
from cupy.cuda import cufft
print(cufft.getVersion() // 1000)"
    [ "$output" = "$2" ]
    logged 1 "libcufft.so.10 -> $TOOLKIT/libcufft.so.$2 *"

    rescues libcusolver.so.11 "${PROBE[@]}" "
from cupy_backends.cuda.libs import cusolver
print(cusolver._getVersion()[0])"
    [ "$output" = "$3" ]
    logged 1 "libcusolver.so.11 -> $TOOLKIT/libcusolver.so.$3 *"

    rescues libcurand.so.10 "${PROBE[@]}" "import cupy_backends.cuda.libs.curand"
    logged 1 "libcurand.so.10 -> $TOOLKIT/libcurand.so.10 *"
}

@test "CuPy for CUDA 11 imports cuBLAS, cuFFT, cuSOLVER and cuRAND on 12" {
    imports_on 12 11 11
}

@test "CuPy for CUDA 11 imports cuBLAS, cuFFT, cuSOLVER and cuRAND on 13" {
    imports_on 13 12 12
}

@test "CuPy's cuSPARSE module is refused, with a removed import named" {
    cupy_on 12
    refuses "libcusparse.so.11: cannot open" "${PROBE[@]}" "import cupy_backends.cuda.libs.cusparse"
    logged 1 'libcusparse.so.11 not replaced by *: *cusparse[A-Z]*; try: cudashim fix *'
    mapped 0 '*/libcusparse*'
}

@test "check: CuPy's cuSPARSE stays broken, and the fix leaves out its optional modules" {
    cupy_on 12
    run -1 sandbox VIRTUAL_ENV="$VENV" "$CUDASHIM" fix --dry-run
    count_is 1 'nvidia-cusparse-cu11 *' <<<"$output"
    for optional in nccl cudnn cutensor; do
        count_is 0 "*$optional* for lib*" <<<"$output"
    done
}
