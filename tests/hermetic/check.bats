#!/usr/bin/env bats
# cudashim check.

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

setup() {
    standin_setup
}

# cutensor DIR VERSION
cutensor() {
    library "$1/libcutensor.so.$2" --soname libcutensor.so.2
    ln -s "libcutensor.so.$2" "$1/libcutensor.so.2"
}

@test "fine, rescued and broken have their exit statuses, and nothing is run" {
    library "$CUDA/libcufft.so.11"
    library old/libcudnn.so.8
    library rescued.so --needs "$CUDA/libcufft.so.11"
    library broken.so --needs old/libcudnn.so.8
    for case in "$OPENER 0 0" "rescued.so 0 1" "broken.so 1 1"; do
        read -r file plain strict <<<"$case"
        shim RAN="$T/ran" check "$file"
        [[ $status == "$plain" && ! -e ran ]]
        shim check --strict "$file"
        [[ $status == "$strict" ]]
    done
}

@test "problems come first, with who needs what, and one fix at the end" {
    venv
    library "$CUDA/libcufft.so.11"
    library old/libcudart.so.12
    library old/libcurand.so.10
    library "$SITE/pkg/libcore.so" --needs old/libcudart.so.12 --needs old/libcurand.so.10
    library "$SITE/pkg/z.so" --needs "$SITE/pkg/libcore.so" --runpath "\$ORIGIN"
    library "$SITE/other/a.so" --needs "$CUDA/libcufft.so.11"
    shim VIRTUAL_ENV="$T/venv" check
    [[ $status == 1 && ${lines[1]} == "broken    libcudart.so.12 not found" ]]
    [[ ${lines[2]} == *"└─ needed by pkg/z.so, through libcore.so" && ${lines[5]} == "rescued   libcufft.so.11 -> "* ]]
    [[ ${lines[-2]} == "To fix:" && ${lines[-1]} == "  $CUDASHIM fix" ]]
}

@test "missing libraries and symbol versions of any kind" {
    library new/libfoo.so.1 --version FOO_2 --exports f
    library path/libfoo.so.1 --version FOO_1 --exports f
    library gone/libgone.so
    program app --needs new/libfoo.so.1 --imports f --needs gone/libgone.so
    shim LD_LIBRARY_PATH="$T/path" check --json app
    finds broken missing libgone.so
    finds broken symbols libfoo.so.1
    prints "lacks symbol version FOO_2"
}

@test "sonames that a binary carries as strings" {
    opener libct2.so --string libcublas.so.11 --string libcuda.so.1
    shim check --json libct2.so
    finds broken missing libcublas.so.11
    finds optional missing libcuda.so.1
    library "$CUDA/libcublas.so.12"
    shim check libct2.so
    [[ $status == 0 ]]
    prints "rescued   libcublas.so.11 -> " "opened later by"
}

@test "a binary that names several majors needs only one" {
    library path/libcudart.so.13
    opener libprobe.so --string libcudart.so.12 --string libcudart.so.13
    shim LD_LIBRARY_PATH="$T/path" check --strict libprobe.so
    [[ $status == 0 ]]
}

@test "an older copy shadowing a newer one, with a fix that works" {
    cutensor sdk 2.5.0
    cutensor "$CUDA" 2.6.0
    program app --needs sdk/libcutensor.so.2 --imports cutensorGetVersion
    shim LD_LIBRARY_PATH="$T/sdk" check app
    [[ $status == 0 ]]
    prints "warning   libcutensor.so.2: the loader takes $T/sdk/libcutensor.so.2 (2.5.0), which shadows the newer"
    sandbox sh -c "${lines[-2]}"
    shim LD_LIBRARY_PATH="$T/sdk" run ./app
    [[ $output == */libcutensor.so.2.6.0 ]]
}

@test "a min_version that is not met" {
    cutensor sdk 2.5.0
    library module.so --needs sdk/libcutensor.so.2
    rules <<<$'[libcutensor.so.2]\nmin_version = 2.6'
    shim LD_LIBRARY_PATH="$T/sdk" check --json module.so
    finds broken min-version libcutensor.so.2
}

@test "siblings from different installations" {
    library a/libcublasLt.so.12
    library b/libcublas.so.12 --needs a/libcublasLt.so.12
    library module.so --needs b/libcublas.so.12 --link "-Wl,-rpath-link,a"
    shim LD_LIBRARY_PATH="$T/a:$T/b" check --json module.so
    finds warning siblings libcublasLt.so.12
}

@test "a stub or a stale compat copy winning as the driver" {
    kernel_driver 570.86.10
    library stubs/libcuda.so.1
    library compat/libcuda.so.535.54.03 --soname libcuda.so.1 && ln -s libcuda.so.535.54.03 compat/libcuda.so.1
    for case in "stubs:a stub" "compat:from driver 535.54.03, but the kernel runs 570.86.10"; do
        shim LD_LIBRARY_PATH="/other:$T/${case%%:*}" PATH=/none check
        [[ $status == 1 && ${lines[-1]} == "  export LD_LIBRARY_PATH=/other" ]]
        prints "${case#*:}"
    done
}

@test "a driver too old for libraries that load" {
    kernel_driver 535.54.03
    library lib/libcudart.so.13
    library module.so --needs lib/libcudart.so.13 --runpath "$T/lib"
    shim check --json module.so
    finds broken driver libcudart.so.13
}

@test "two modules that need different copies of one soname" {
    venv
    for package in a b; do
        cutensor "$SITE/$package" "2.$((36#$package)).0"
        library "$SITE/$package/module.so" --needs "$SITE/$package/libcutensor.so.2" --runpath "\$ORIGIN"
    done
    shim check --json venv
    finds warning conflict libcutensor.so.2
}

@test "optional modules do not drown the result, unless named or the only ones" {
    venv
    library old/libnccl.so.2
    library old/libcluster.so.40
    library "$SITE/nvidia/cublas/lib/libcublas.so.12"
    library "$SITE/cupy/blas.so" --needs "$SITE/nvidia/cublas/lib/libcublas.so.12" --runpath "\$ORIGIN/../nvidia/cublas/lib"
    library "$SITE/cupy_backends/nccl.so" --needs old/libnccl.so.2
    library "$SITE/cupy/mpi.so" --needs old/libcluster.so.40
    shim check --strict venv
    [[ $status == 0 && ${lines[1]} == result* ]]
    shim check --all venv
    prints "needed by cupy_backends/nccl.so"
    shim check "$SITE/cupy_backends/nccl.so"
    [[ $status == 1 ]]
    rm "$SITE/cupy/blas.so"
    shim check --json venv
    finds broken missing libnccl.so.2
}

@test "modules that rely on import order are fine" {
    venv
    library "$SITE/torch/lib/libtorch.so"
    library "$SITE/vision/ops.so" --needs "$SITE/torch/lib/libtorch.so"
    shim VIRTUAL_ENV="$T/venv" check --json
    jq -e '.status == "fine" and .findings == [] and .files == 2' <<<"$output"
}

@test "pyenv's interpreter is the active one, and a link loop does no harm" {
    mkdir -p .pyenv/{shims,versions/3.12.1/bin}
    printf '#!/bin/sh\necho %s\n' "$T/.pyenv/versions/3.12.1/bin/python3" | install /dev/stdin .pyenv/shims/python3
    cp "$OPENER" .pyenv/versions/3.12.1/bin/python3
    library .pyenv/versions/3.12.1/lib/python3.12/site-packages/a.so
    ln -s . .pyenv/versions/3.12.1/lib/python3.12/site-packages/loop
    shim PATH="$T/.pyenv/shims" check --all
    prints "checked   $T/.pyenv/versions/3.12.1/lib/python3.12/site-packages" "1 file: none uses CUDA"
}
