#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# `cudashim run` reaches programs that a script or a launcher starts.

load common

@test "GROMACS for CUDA 12 starts on 13 through its wrapper script" {
    toolkit cufft-13
    working_driver
    # The script has the path at which it was installed.
    gmx=("$(package_dir gromacs)/bin/gmx" --version)
    fails_with "libcufft.so.11: cannot open" sandbox "${gmx[@]}"

    succeeds sandbox "$CUDASHIM" run -- "${gmx[@]}"
    count_is 1 'GPU support: *CUDA' <<<"$output"
    logged 1 "libcufft.so.11 -> $TOOLKIT/libcufft.so.12 *"
}

# Builds $WORK/ranks against cuBLAS 11, on a machine with only 13. Sets $MPIRUN.
four_ranks() {
    local cublas
    cublas=$(package_dir cublas-11)/nvidia/cublas/lib/libcublas.so.11
    mpicc -o "$WORK/ranks" -x c - -x none "$cublas" <<'EOS'
#include <mpi.h>
#include <stdio.h>

int cublasGetProperty(int property, int *value);

int main(int argc, char **argv)
{
    int major = 0, sum, rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    cublasGetProperty(0, &major);
    MPI_Allreduce(&major, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d: cuBLAS %d, sum %d\n", rank, major, sum);
    return MPI_Finalize();
}
EOS
    toolkit cublas-13
    working_driver
    # shellcheck disable=SC2034 # For `sandbox`.
    SANDBOX_ARGS=(--unshare-net)
    MPIRUN=(mpirun --allow-run-as-root --oversubscribe --mca plm isolated --mca btl "self,vader" -n 4)
    fails_with "libcublas.so.11: cannot open" sandbox "${MPIRUN[@]}" "$WORK/ranks"
}

@test "four ranks of Open MPI, with run around mpirun" {
    four_ranks
    succeeds sandbox "$CUDASHIM" run -- "${MPIRUN[@]}" "$WORK/ranks"
    count_is 4 'rank [0-3]: cuBLAS 13, sum 52' <<<"$output"
}

@test "four ranks of Open MPI, with run around each rank" {
    four_ranks
    succeeds sandbox "${MPIRUN[@]}" "$CUDASHIM" run -- "$WORK/ranks"
    count_is 4 'rank [0-3]: cuBLAS 13, sum 52' <<<"$output"
}

# It goes on to look for a GPU only if it has both the driver and NVRTC.
@test "Debian's hashcat finds NVRTC on a runtime image" {
    toolkit nvrtc-12
    on_loader_path "$TOOLKIT"
    working_driver
    fails_with "missing the OpenCL, CUDA or HIP runtime" sandbox hashcat --backend-info
    count_is 0 '*cuInit*' <<<"$output$stderr"

    fails_with "cuInit(): no CUDA-capable device" sandbox "$CUDASHIM" run -- hashcat --backend-info
    logged 1 "libnvrtc.so -> $TOOLKIT/libnvrtc.so.12 *"
}
