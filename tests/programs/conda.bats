#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# conda's Python finds the environment's libstdc++ through its RPATH. NVIDIA's wheels have a RUNPATH,
# so they do not inherit that and would take the system's, which is too old for SciPy. With both
# loaded SciPy crashes, and LLVM's OpenMP runtime aborts beside a second copy of itself.

load ../real/common

USE_CUDNN="
print(cudnn_tensor_bytes('libcudnn.so.9'))"

# HiGHS and the Matrix Market reader are C++ that uses streams. KMeans runs on OpenMP's threads.
USE_SCIENCE="
import io, numpy, scipy.io, scipy.linalg, scipy.optimize, sklearn.cluster, threadpoolctl
text = io.BytesIO()
scipy.io.mmwrite(text, numpy.diag([2.0, 3.0]))
matrix = scipy.io.mmread(io.BytesIO(text.getvalue()))
optimum = scipy.optimize.linprog([-1, -1], A_ub=matrix, b_ub=[4, 9]).fun
points = numpy.repeat([[1.0], [7.0]], 2000, axis=0)
centers = sklearn.cluster.KMeans(2, random_state=0).fit(points).cluster_centers_
[openmp] = [pool for pool in threadpoolctl.threadpool_info() if pool['user_api'] == 'openmp']
print(round(scipy.linalg.det(matrix)), round(optimum), round(centers.sum()), openmp['num_threads'])"
SCIENCE_SAYS="6 -5 8 2"

# science RUNTIME WHEEL...: an environment with that OpenMP runtime, and wheels as pip adds them.
science() {
    conda_env conda-science "openmp-$1"
    SITE=$CONDA_ENV/lib/python3.11/site-packages
    package_link "$SITE" "${@:2}"
    PROBE=(OMP_NUM_THREADS=2 "${PROBE[@]}")
    case $1 in
    gnu) OPENMP=libgomp.so ;;
    llvm) OPENMP=libomp.so ;;
    esac
}

keeps_its_runtimes() {
    mapped 1 '*/libstdc++*'
    mapped 1 "$CONDA_ENV/lib/libstdc++.so.6*"
    mapped 1 '*/lib@(g|i|)omp*'
    mapped 1 "$CONDA_ENV/lib/$OPENMP*"
}

# rescues_cudnn CODE OUTPUT
rescues_cudnn() {
    rescues "libcudnn.so.9: cannot open" "${PROBE[@]}" "$1"
    logged 1 "libcudnn.so.9 -> $SITE/nvidia/cudnn/lib/libcudnn.so.9 *"
    [ "${lines[*]}" = "$2" ]
    keeps_its_runtimes
}

@test "conda's SciPy and scikit-learn on GNU's OpenMP work after a rescue of cuDNN's wheel" {
    science gnu cudnn-9 cublas-12
    rescues_cudnn "$USE_CUDNN$USE_SCIENCE" "480 $SCIENCE_SAYS"
}

@test "conda's SciPy and scikit-learn on LLVM's OpenMP work after a rescue of cuDNN's wheel" {
    science llvm cudnn-9 cublas-12
    rescues_cudnn "$USE_CUDNN$USE_SCIENCE" "480 $SCIENCE_SAYS"
}

@test "conda's SciPy and scikit-learn on GNU's OpenMP work before a rescue of cuDNN's wheel, and still do" {
    science gnu cudnn-9 cublas-12
    rescues_cudnn "$USE_SCIENCE$USE_CUDNN$USE_SCIENCE" "$SCIENCE_SAYS 480 $SCIENCE_SAYS"
}

@test "conda's SciPy and scikit-learn on LLVM's OpenMP work before a rescue of cuDNN's wheel, and still do" {
    science llvm cudnn-9 cublas-12
    rescues_cudnn "$USE_SCIENCE$USE_CUDNN$USE_SCIENCE" "$SCIENCE_SAYS 480 $SCIENCE_SAYS"
}

@test "an enabled conda environment keeps its runtimes too, in either order" {
    science llvm cudnn-9 cublas-12
    succeeds sandbox "${ACTIVE[@]}" "$CUDASHIM" enable
    for code in "$USE_CUDNN$USE_SCIENCE" "$USE_SCIENCE$USE_CUDNN"; do
        succeeds sandbox "${PROBE[@]}" "$code"
        logged 1 "libcudnn.so.9 -> $SITE/nvidia/cudnn/lib/libcudnn.so.9 *"
        count_is 1 480 <<<"$output"
        count_is 1 "$SCIENCE_SAYS" <<<"$output"
        keeps_its_runtimes
    done
}

# The module's RUNPATH names a directory with a copy of the runtime, under the name that scikit-learn
# needs. They share one copy when cuBLAS is on the loader's path, and so must after a rescue.
@test "a rescued module that ships LLVM's OpenMP shares it with conda's scikit-learn" {
    science llvm cublas-12
    mkdir "$WORK/shipped"
    cp "$CONDA_ENV/lib/libomp.so" "$WORK/shipped/libgomp.so.1"
    package_libs "$WORK/build" cublas-12
    cc -shared -fPIC -o "$WORK/module.so" "$FIXTURES/cublas.c" -Wl,--no-as-needed \
        "$WORK/build/libcublas.so.12" -lgomp -Wl,--enable-new-dtags,-rpath,"$WORK/shipped"
    use_module="
module = CDLL('$WORK/module.so')
print(module.omp_get_max_threads(), major('$WORK/module.so'))"
    succeeds sandbox LD_LIBRARY_PATH="$WORK/build" "${PROBE[@]}" "$use_module$USE_SCIENCE"
    mapped 1 '*/lib@(g|i|)omp*'

    rescues "libcublas.so.12: cannot open" "${PROBE[@]}" "$use_module$USE_SCIENCE"
    logged 1 "libcublas.so.12 -> $SITE/nvidia/cublas/lib/libcublas.so.12 *"
    [ "${lines[*]}" = "2 12 $SCIENCE_SAYS" ]
    mapped 1 '*/lib@(g|i|)omp*'
    mapped 1 "$WORK/shipped/libgomp.so.1"

    rescues "libcublas.so.12: cannot open" "${PROBE[@]}" "$USE_SCIENCE$use_module"
    logged 1 "libcublas.so.12 -> $SITE/nvidia/cublas/lib/libcublas.so.12 *"
    [ "${lines[*]}" = "$SCIENCE_SAYS 2 12" ]
    keeps_its_runtimes
}
