#!/usr/bin/env bats
# shellcheck disable=SC2153,SC2154 # Variables from common.bash, and from bats's `run`.
# Programs built against CUDA 11 and 12 compute on a newer generation's libraries, through aliases
# and with their own cudart, and must match the CPU. Tests named "GPU" skip without one. The others
# take the same programs as far as they go without a device.
#
# By default the programs are built, and the libraries installed, from the pinned wheels. For a GPU
# machine that has CUDA 13 but no network, use `pack`. For another toolkit, build elsewhere, on a
# glibc that is no newer:
#
#     tests/gpu/prepare DIR
#
# Copy DIR (2 MB), the checkout, cudashim with its libraries, and bats if it is missing. Then:
#
#     BUILD=... GPU_PROGRAMS=DIR GPU_TOOLKIT=/usr/local/cuda/lib64 GPU_REQUIRED=1 \
#         bats tests/gpu/libraries.bats
#
#   GPU_PROGRAMS  What `prepare` built.
#   GPU_TOOLKIT   The absolute path of the libraries to run on. Tests of other generations skip.
#   GPU_REQUIRED  If set, a missing GPU or an old driver fails a test instead of skipping it.
#
# A test also skips if the machine has the old library itself.

load common

declare -gA LIBRARY=(
    [gemm]=libcublas [gemm-unaligned]=libcublas [matmul]=libcublasLt [matmul-tuned]=libcublasLt
    [fft]=libcufft [solve]=libcusolver [spmv]=libcusparse
)

# choose PROGRAM BUILT_FOR RUN_ON: sets $PROGRAM, and the sonames $REQUESTED and $TARGET.
choose() {
    local packages=(cublas)
    use_programs
    PROGRAM=$PROGRAMS/$2/$1
    REQUESTED=$(soname "${LIBRARY[$1]}" "$2")
    TARGET=$(soname "${LIBRARY[$1]}" "$3")
    [[ $1 == gemm* || $1 == matmul* ]] || packages+=(cufft cusolver cusparse nvjitlink)
    use_libraries "$3" "${packages[@]}"
    : >"$WORK/rules.conf"
    needs_missing "$REQUESTED"
    # That pair is opt-in.
    [[ $1 != spmv ]] || printf '[%s]\nuse = %s\n' "$REQUESTED" "$LIBRARIES/$TARGET" >"$WORK/rules.conf"
}

# ends_with STATUS [NAME=VALUE...]: under cudashim, and after a call that $TARGET answered.
ends_with() {
    run "-$1" --separate-stderr with_libraries "${@:2}" "$CUDASHIM" run "$PROGRAM"
    remapped "$REQUESTED" "$TARGET"
    [ "${lines[0]}" = "major ${TARGET##*.}" ]
}

# on_gpu PROGRAM BUILT_FOR RUN_ON
on_gpu() {
    needs_gpu "$3"
    choose "$@"
    ends_with 0
    contains "$output" ": matches"
}

# Prints the arguments of each on_gpu in this file that crosses generations.
cases() {
    awk '$1 == "on_gpu" && $3 != $4 { print $2, $3, $4 }' "$BATS_TEST_FILENAME"
}

# without_device BUILT_FOR RUN_ON
without_device() {
    local programs program
    programs=$(cases | grep " $1 $2\$" | cut -d ' ' -f 1)
    [ -n "$programs" ]
    for program in $programs; do
        choose "$program" "$@"
        run -127 --separate-stderr "$PROGRAM"
        contains "$stderr" "$REQUESTED: cannot open shared object file"
        ends_with "$EXIT_UNAVAILABLE" CUDA_VISIBLE_DEVICES=
        logged 1 "$REQUESTED -> * (*newer major*"
        logged 0 'libcudart*'
        contains "${lines[-1]}" "no device: "
    done
}

@test "the CPU references give known values" {
    cc -o "$WORK/known" "$GPU_FIXTURES"/{known,reference}.c -lm
    succeeds "$WORK/known"
}

@test "every pair that is substituted by default has a GPU test" {
    cases | while read -r program from to; do
        echo "[$(soname "${LIBRARY[$program]}" "$from") -> $(soname "${LIBRARY[$program]}" "$to")]"
    done >"$WORK/tested"
    awk '/^\[/ { pair = $0 } $0 == "policy = substitute" { print pair }' "$SOURCE/conf/abi.ini" >"$WORK/defaults"
    [ -s "$WORK/defaults" ]
    run -1 grep -vxFf "$WORK/tested" "$WORK/defaults"
}

@test "programs for CUDA 11 start on 12 only under cudashim, and find no device" {
    without_device 11 12
}

@test "programs for CUDA 11 start on 13 only under cudashim, and find no device" {
    without_device 11 13
}

@test "programs for CUDA 12 start on 13 only under cudashim, and find no device" {
    without_device 12 13
}

# CUDA 13 gave the number of CUBLASLT_MATMUL_PREF_SM_COUNT_TARGET to another attribute.
@test "a tuned cuBLASLt matmul for CUDA 11 is refused only the attribute that 13 has reused" {
    choose matmul-tuned 11 13
    ends_with "$EXIT_UNAVAILABLE" CUDA_VISIBLE_DEVICES=
    contains "$output" "SM count target: status 15"
}

@test "GPU: GEMM in fp32, fp16 and int8, CUDA 11 on 12" {
    on_gpu gemm 11 12
}

@test "GPU: GEMM in fp32, fp16 and int8, CUDA 11 on 13" {
    on_gpu gemm 11 13
}

@test "GPU: GEMM in fp32, fp16 and int8, CUDA 12 on 13" {
    on_gpu gemm 12 13
}

@test "GPU: cuBLASLt matmul, CUDA 11 on 12" {
    on_gpu matmul 11 12
}

@test "GPU: cuBLASLt matmul, CUDA 11 on 13" {
    on_gpu matmul 11 13
}

@test "GPU: cuBLASLt matmul, CUDA 12 on 13" {
    on_gpu matmul 12 13
}

@test "GPU: tuned cuBLASLt matmul, CUDA 11 on 12" {
    on_gpu matmul-tuned 11 12
}

@test "GPU: tuned cuBLASLt matmul, CUDA 11 on 13" {
    on_gpu matmul-tuned 11 13
    contains "$output" "SM count target: status 15"
}

@test "GPU: tuned cuBLASLt matmul, CUDA 12 on 13" {
    on_gpu matmul-tuned 12 13
}

@test "GPU: FFT, CUDA 11 on 12" {
    on_gpu fft 11 12
}

@test "GPU: FFT, CUDA 11 on 13" {
    on_gpu fft 11 13
}

@test "GPU: FFT, CUDA 12 on 13" {
    on_gpu fft 12 13
}

@test "GPU: solve, CUDA 11 on 13" {
    on_gpu solve 11 13
}

@test "GPU: solve, CUDA 12 on 13" {
    on_gpu solve 12 13
}

@test "GPU: SpMV, CUDA 11 on 12" {
    on_gpu spmv 11 12
}

@test "GPU: SpMV, CUDA 11 on 13" {
    on_gpu spmv 11 13
}

@test "GPU: unaligned int8 GEMM, CUDA 11 on 12" {
    on_gpu gemm-unaligned 11 12
}

@test "GPU: unaligned int8 GEMM, CUDA 11 on 13" {
    on_gpu gemm-unaligned 11 13
}

@test "GPU: unaligned int8 GEMM, CUDA 12 on 13" {
    on_gpu gemm-unaligned 12 13
}

# If the control fails too, the GPU lacks that kernel and the substitution is not the cause.
@test "GPU: unaligned int8 GEMM, control, CUDA 12 on 12" {
    on_gpu gemm-unaligned 12 12
}
