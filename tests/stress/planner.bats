# Properties of the planner, on random machines: see fixtures/machines.py.
# STRESS_SEED and STRESS_MACHINES choose which and how many.

load common

# release NAME BUILD [OPTION VALUE]...: one copy in the pool, which machines are made from.
release() {
    library "$T/pool/$2/$1" --label "$2/$1" "${@:3}"
}

# module NAME [SONAME FUNCTION]...
module() {
    local name=$1 options=()
    for ((i = 2; i < $#; i += 2)); do
        options+=(--needs "$T/pool/a/${!i}" --imports "${*:i+1:1}")
    done
    library "$T/modules/$name.so" --label module "${options[@]}"
    program "$T/programs/$name" "${options[@]}" --link -Wl,-z,now
}

fill_pool() {
    local build major
    for build in a b; do
        for major in 11 12 13; do
            release "libcublasLt.so.$major" $build
            release "libcublas.so.$major" $build --needs "$T/pool/$build/libcublasLt.so.$major"
            release "libcufft.so.$((major - 1))" $build
        done
        release libcudart.so.12 $build --exports cudaMemAdvise
        release libcudart.so.13 $build --exports cudaMemAdvise
        release libcutensor.so.1 $build --needs "$T/pool/$build/libcublasLt.so.11"
        release libcutensor.so.2 $build --needs "$T/pool/$build/libcublasLt.so.12"
    done
    release libcufft.so.11 a --exports cufftRare
    module blas libcublas.so.11 cublasCreate_v2
    module lt libcublasLt.so.12 cublasLtCreate libcublas.so.12 cublasCreate_v2
    module fft libcufft.so.10 cufftCreate libcublas.so.12 cublasCreate_v2
    module rare libcublas.so.12 cublasCreate_v2 libcufft.so.11 cufftRare
    module picky libcufft.so.11 cufftRare
    module runtime libcufft.so.11 cufftCreate libcudart.so.12 cudaMalloc
    module changed libcublas.so.11 cublasCreate_v2 libcudart.so.12 cudaMemAdvise
    module tensor libcufft.so.11 cufftCreate libcutensor.so.1 cutensorGetVersion
}

# on_random_machines FIXTURE COUNT
on_random_machines() {
    standin_setup
    needs python3
    fill_pool
    # A tmpfs lists a directory by the order in which its files were made.
    # shellcheck disable=SC2034
    SANDBOX_ARGS=(--tmpfs /opt)
    succeeds LD_PRELOAD= python3 -B "$FIXTURES/$1" "$T" "$OPENER" "$SHIM" \
        "$SOURCE/conf/abi.ini" "${STRESS_SEED:-1}" "${STRESS_MACHINES:-$2}"
    echo "# $output" >&3
}

@test "a plan is complete or empty, ignores directory order and crosses only what it may" {
    on_random_machines machines.py 200
}

@test "the shim, run, check and explain agree on every file" {
    on_random_machines agreement.py 100
}
