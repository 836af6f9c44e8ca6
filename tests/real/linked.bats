#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# Modules linked to NVIDIA's libraries, and the aliases that let them cross a major.

load common

# module FIXTURE PACKAGES CC_OPTION...: $RUN_MODULE then loads and calls it.
module() {
    build module.so "$@" -shared
    RUN_MODULE="CDLL('$WORK/module.so').main()"
}

cublas_module() {
    module cublas.c cublas-11 -l:libcublas.so.11 "$@"
}

cudart_module() {
    module cudart.c "cudart-12 cublas-12" -l:libcublas.so.12 -l:libcudart.so.12
}

@test "a module linked to cuBLAS 11 runs on 12" {
    cublas_module -Wl,-z,now
    venv cublas-12
    rescues libcublas.so.11 "${PROBE[@]}" "$RUN_MODULE"
    [ "$output" = 12 ]
    logged 1 "libcublas.so.11 -> $SITE/*/libcublas.so.12 (newer major*for module.so)"
}

@test "a module linked to cuBLAS 11 runs on 13, bound lazily" {
    cublas_module -Wl,-z,lazy
    toolkit cublas-13
    rescues libcublas.so.11 "${PROBE[@]}" "open_lazily('$WORK/module.so').main()"
    [ "$output" = 13 ]
}

@test "a symlink from 11 to 13, which glibc rejects, is mended" {
    cublas_module
    toolkit cublas-13
    ln -s libcublas.so.13 "$ROOT$TOOLKIT/libcublas.so.11"
    rescues "version \`libcublas.so.11' not found" LD_LIBRARY_PATH="$TOOLKIT" \
        "${PROBE[@]}" "$RUN_MODULE"
    [ "$output" = 13 ]
}

@test "dlsym and dlvsym work through the alias that a module brought in" {
    cublas_module
    toolkit cublas-13
    rescues libcublas.so.11 "${PROBE[@]}" \
        "$RUN_MODULE; print(major('libcublas.so.11'), major_by_dlvsym('libcublas.so.11'))"
    count_is 1 '13 13' <<<"$output"
    logged 1 '*'
}

@test "cuBLASLt 11 on 13 keeps a descriptor, and refuses only the attribute that changed" {
    toolkit cublas-13
    rescues libcublasLt.so.11 "${PROBE[@]}" "print(cublaslt_rows('libcublasLt.so.11', 1234))"
    [ "$output" = 1234 ]

    succeeds shimmed "${PROBE[@]}" "
lt, preference, size, got = CDLL('libcublasLt.so.11'), c_void_p(), c_uint64(1 << 20), c_uint64()
assert lt.cublasLtMatmulPreferenceCreate(byref(preference)) == 0
for attribute in 1, 13:
    print(lt.cublasLtMatmulPreferenceSetAttribute(preference, attribute, byref(size), 8))
print(lt.cublasLtMatmulPreferenceGetAttribute(preference, 1, byref(got), 8, None), got.value)"
    [ "${lines[*]}" = "0 15 0 1048576" ]
}

@test "a function that cuSOLVER 12 removed is absent" {
    toolkit cusolver-13 cusparse-13 nvjitlink-13 cublas-13
    rescues libcusolver.so.11 "${PROBE[@]}" "
lib = CDLL('libcusolver.so.11')
print(major('libcusolver.so.11', 'cusolverGetProperty'), hasattr(lib, 'cusolverDnGetrf'))"
    [ "$output" = "12 False" ]
}

@test "a rule for cudart lets clean calls through, but no removed import" {
    cudart_module
    toolkit cudart-13 cublas-13
    rule '[libcudart.so.12]' 'use = libcudart.so.13'
    refuses "cannot open shared object file" "${PROBE[@]}" "$RUN_MODULE"
    logged 1 'libcudart.so.12 not replaced by *cudaGetDeviceProperties_v2*'

    rescues libcudart.so.12 "${PROBE[@]}" \
        "print(version('libcudart.so.12', 'cudaRuntimeGetVersion'))"
    [ "$output" = 13000 ]
}

@test "a refusal loads nothing, and its advice fetches what is missing" {
    cudart_module
    venv cudart-13 cublas-13
    refuses "cannot open shared object file" "${PROBE[@]}" "$RUN_MODULE"
    mapped 0 '*/libcublas*'
    logged 1 'libcudart.so.12 not replaced by *; try: cudashim fix /*.so'

    follow_advice VIRTUAL_ENV="$VENV"
    succeeds sandbox "${PROBE[@]}" "$RUN_MODULE"
    [ "$output" = "cudart 12, cuBLAS 12" ]
}

@test "no opt-in is offered while the load would fail with it too" {
    module cudart.c "cudart-12 cublas-12 nvrtc-12" \
        -Wl,--no-as-needed -l:lib{cublas,cudart,nvrtc}.so.12
    toolkit cudart-13 cublas-13 nvrtc-13
    refuses "cannot open shared object file" "${PROBE[@]}" "$RUN_MODULE"
    run -1 sandbox "$CUDASHIM" check --all "$(to_fix)"
    count_is 1 '*cudashim fix *' <<<"$output"
    count_is 0 '*use = *' <<<"$output"
}

@test "the advice works in a conda environment too" {
    cudart_module
    toolkit cudart-13 cublas-13
    CONDA_ENV=$WORK/env
    micromamba create --yes --prefix "$CONDA_ENV"
    refuses "cannot open shared object file" CONDA_PREFIX="$CONDA_ENV" "${PROBE[@]}" "$RUN_MODULE"

    MINIMAL=1 follow_advice CONDA_PREFIX="$CONDA_ENV"
    succeeds sandbox CONDA_PREFIX="$CONDA_ENV" "${PROBE[@]}" "$RUN_MODULE"
    [ "$output" = "cudart 12, cuBLAS 13" ]
}

# The loader's path has nvJitLink 12.0, and the venv has cuSPARSE for CUDA 12.8.
old_nvjitlink() {
    toolkit nvjitlink-12.0
    venv cusparse-12 "$@"
    local cusparse=$SITE/nvidia/cusparse/lib/libcusparse.so.12
    RUN_CUSPARSE="print(major('$cusparse', 'cusparseGetProperty'))"
}

@test "a too-old nvJitLink that shadows a good one is passed over" {
    old_nvjitlink nvjitlink-12
    rescues "version libnvJitLink.so.12" LD_LIBRARY_PATH="$TOOLKIT" "${PROBE[@]}" "$RUN_CUSPARSE"
    [ "$output" = 12 ]
    logged 1 "libnvJitLink.so.12 -> $SITE/nvidia/nvjitlink/lib/libnvJitLink.so.12 *"
    mapped 0 "$TOOLKIT/*"
}

@test "a too-old nvJitLink that is already loaded is named" {
    old_nvjitlink nvjitlink-12
    refuses "version libnvJitLink.so.12" LD_LIBRARY_PATH="$TOOLKIT" "${PROBE[@]}" \
        "CDLL('libnvJitLink.so.12'); $RUN_CUSPARSE"
    logged 1 "*$TOOLKIT/libnvJitLink.so.12*"
    logged 1 '*loaded*'
    logged 0 '*cudashim fix*'
}

@test "the advice for a too-old nvJitLink wheel installs a newer one aside" {
    old_nvjitlink nvjitlink-12.0
    refuses "version libnvJitLink.so.12" "${PROBE[@]}" "$RUN_CUSPARSE"

    follow_advice
    succeeds shimmed "${PROBE[@]}" "$RUN_CUSPARSE"
    [ "$output" = 12 ]
}
