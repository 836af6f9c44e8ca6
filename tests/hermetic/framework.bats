#!/usr/bin/env bats
# A framework's soname is the framework's file, whatever is imported first.

# shellcheck source=tests/hermetic/fixtures/machine.bash
source "$BATS_TEST_DIRNAME/fixtures/machine.bash"

# A framework for CUDA 13 in $FRAMEWORK, and all of CUDA 12 in a place that is searched first.
setup() {
    standin_setup
    venv
    copies /opt/twelve cudart.so.12 curand.so.10 nvJitLink.so.12
    library "$ROOT/opt/twelve/libcusparse.so.12" --needs "$ROOT/opt/twelve/libnvJitLink.so.12" --exports cusparseOld
    rules <<<$'[cudashim]\nsearch = /opt/twelve'
    wheel 13 cuda_runtime cudart.so.13
    wheel 13 curand curand.so.10
    wheel 13 cusparse cusparse.so.12
    OWN=$WHEEL
    framework torch/lib/libtorch_cuda.so
}

framework() {
    FRAMEWORK=$SITE/$1
    library "$ROOT$FRAMEWORK" --needs "$ROOT$OWN/libcudart.so.13" --needs "$ROOT$OWN/libcusparse.so.12" \
        --imports cusparseCreate --rpath "$OWN"
}

# module [OPTION VALUE]...: /opt/app/module.so, for CUDA 12.
module() {
    library "$ROOT/opt/app/module.so" --needs "$ROOT/opt/twelve/libcudart.so.12" "$@"
}

SPARSE_12=/opt/twelve/libcusparse.so.12

# keeps_its_own: the module is rescued, and then the framework calls $OWN's cuSPARSE, the only one.
keeps_its_own() {
    STATUS=0 py "CDLL('/opt/app/module.so')
print(answer(CDLL('$FRAMEWORK'), 'call_cusparseCreate'))
print(len({line.split()[-1] for line in open('/proc/self/maps') if 'libcusparse' in line}))" &&
        logs "libcudart.so.12 -> /opt/twelve/" && [[ ${lines[*]} == "$OWN/libcusparse.so.12 1" ]]
}

@test "a module for another major gets the framework's copy of a soname that both have" {
    module --needs "$ROOT$SPARSE_12"
    for WAY in preloaded enabled; do
        keeps_its_own
    done
}

@test "also if the module ships one, or a supplied library would find one" {
    copies /opt/app/lib cusparse.so.12
    module --needs "$ROOT$SPARSE_12" --runpath "\$ORIGIN/lib"
    keeps_its_own
    library "$ROOT/opt/twelve/libcusolver.so.11" --needs "$ROOT$SPARSE_12" --runpath "\$ORIGIN"
    module --needs "$ROOT/opt/twelve/libcusolver.so.11"
    keeps_its_own
}

@test "also by name, for a library that the framework opens only later" {
    STATUS=0 py "print(answer(CDLL('libcurand.so.10'), 'curandGetVersion'))"
    prints "$OWN/libcurand.so.10"
}

@test "also if a rule names another, and the log says so" {
    module --needs "$ROOT$SPARSE_12"
    rules second.conf <<<$'[libcusparse.so.12]\nuse = '$SPARSE_12
    keeps_its_own
    logs "which was passed over: $FRAMEWORK for CUDA 13 needs its own copy"
}

@test "JAX and TensorFlow are frameworks too" {
    module --needs "$ROOT$SPARSE_12"
    for library in jax_plugins/xla_cuda13/xla_cuda_plugin.so tensorflow/libtensorflow_framework.so.2; do
        rm "$ROOT$FRAMEWORK"
        framework $library
        keeps_its_own
    done
}

@test "if that file will not do the module gets none, and nothing is fetched" {
    module --needs "$ROOT$SPARSE_12" --imports cusparseOld
    STATUS=1 py "CDLL('/opt/app/module.so')"
    logs "not replaced by $OWN/libcusparse.so.12: lacks cusparseOld" "try: cudashim check /opt/app/module.so"
    ln -s python "$ROOT/venv/bin/python3"
    rm "$ROOT$SPARSE_12"
    shim VIRTUAL_ENV=/venv fix --dry-run /opt/app/module.so
    [[ $status == 1 && $output != *nvidia-cusparse* ]]
}

@test "a framework that cannot run here has no such claim" {
    kernel_driver 570.86.10
    module --needs "$ROOT$SPARSE_12" --imports cusparseOld
    STATUS=0 py "print(answer(CDLL('/opt/app/module.so'), 'call_cusparseOld'))"
    prints $SPARSE_12
}

@test "PyTorch's file is the wheel that it opens by path, where that is not the one that it links" {
    library "$ROOT$SITE/torch/lib/libtorch_global_deps.so" --needs "$ROOT$OWN/libcudart.so.13" --rpath "$OWN"
    wheel 12 cusparse cusparse.so.12
    module --needs "$ROOT$SPARSE_12"
    OWN=$WHEEL keeps_its_own
}
