#!/usr/bin/env bats
# Under cudashim run, a load that succeeds with a copy known to be wrong is mended.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

DRIVER=/usr/lib64-nvidia/libcuda.so.595.45.04

setup() {
    standin_setup
}

# release DIR SONAME VERSION [OPTION VALUE]...: a file of that version, behind its soname.
release() {
    library "$1/${2%%.so*}.so.$3" --soname "$2" "${@:4}"
    ln -s "${2%%.so*}.so.$3" "$1/$2"
}

# The right driver is off the loader's path, and `app` needs one.
right_driver() {
    kernel_driver 595.45.04
    release "$ROOT${DRIVER%/*}" libcuda.so.1 595.45.04 --version none
    program app --needs "$ROOT$DRIVER" --imports cuInit
}

stub() {
    library stubs/libcuda.so.1 --version none
}

# mends DIR WRONG RIGHT: with DIR on the loader's path `app` gets WRONG, and under run RIGHT.
mends() {
    run -0 shimmed LD_LIBRARY_PATH="$1" ./app
    [[ $output == "$2" ]]
    shim LD_LIBRARY_PATH="$1" run ./app
    [[ $status == 0 && $output == "$3" ]]
    logs " -> "
}

# opened_driver [NAME=VALUE...] CMD...: sets $output to the label of the driver that $OPENER gets.
opened_driver() {
    run -0 --separate-stderr sandbox LD_LIBRARY_PATH="$T/stubs" "$@" "$OPENER" open libcuda.so.1 call cuInit
    output=${lines[1]#cuInit: }
}

@test "a stub is passed over, whether it is linked or opened" {
    right_driver
    stub
    mends "$T/stubs" stubs/libcuda.so.1 "$DRIVER"
    logs stub
    opened_driver "$CUDASHIM" run
    [[ $output == "$DRIVER" ]]
    logs stub
}

@test "a compat driver that is older than the kernel's is passed over" {
    right_driver
    release "$ROOT/usr/local/cuda-12.9/compat" libcuda.so.1 575.57.08 --version none
    mends /usr/local/cuda-12.9/compat /usr/local/cuda-12.9/compat/libcuda.so.575.57.08 "$DRIVER"
    shim LD_LIBRARY_PATH=/usr/local/cuda-12.9/compat run "$OPENER" open libcuda.so.1 call cuInit
    prints "cuInit: $DRIVER"
}

@test "a newer compat driver stays on a data center GPU, and serves a newer generation" {
    kernel_driver 575.57.08 0x2330
    echo 0x030200 >"$ROOT/sys/bus/pci/drivers/nvidia/0000:2330/class"
    release "$ROOT/usr/lib64-nvidia" libcuda.so.1 575.57.08 --version none
    release "$ROOT/usr/local/cuda-13.0/compat" libcuda.so.1 595.45.04 --version none
    library "$CUDA/libcudart.so.13"
    program app --needs "$CUDA/libcudart.so.13" --needs "$ROOT/usr/lib64-nvidia/libcuda.so.1" --imports cuInit
    shim LD_LIBRARY_PATH=/usr/local/cuda-13.0/compat run ./app
    [[ $output == */compat/libcuda.so.595.45.04 ]]
    shim LD_LIBRARY_PATH=/usr/local/cuda-13.0/compat check ./app
    [[ $status == 0 ]]
}

@test "a stub stays where there is no driver, as while an image is built" {
    stub
    program app --needs stubs/libcuda.so.1 --imports cuInit
    shim LD_LIBRARY_PATH="$T/stubs" run ./app
    [[ $status == 0 && $output == stubs/libcuda.so.1 ]]
    opened_driver "$CUDASHIM" run
    [[ $output == stubs/libcuda.so.1 ]]
}

@test "a wrong copy is passed over behind an RPATH, and for a child" {
    right_driver
    stub
    program rpath --needs stubs/libcuda.so.1 --imports cuInit --rpath "$T/stubs"
    shim run ./rpath
    [[ $output == "$DRIVER" ]]
    if cross_compiling; then skip "this machine's shell cannot preload another processor's library"; fi
    shim LD_LIBRARY_PATH="$T/stubs" run -- sh -c './app && ./rpath ./app'
    [[ ${lines[*]} == "$DRIVER $DRIVER $DRIVER" ]]
}

@test "CUDASHIM_ENFORCE turns it off under run, and on for the preload" {
    right_driver
    stub
    shim LD_LIBRARY_PATH="$T/stubs" CUDASHIM_ENFORCE=no run ./app
    [[ $output == stubs/libcuda.so.1 ]]
    silent
    opened_driver CUDASHIM_ENFORCE=no "$CUDASHIM" run
    [[ $output == stubs/libcuda.so.1 ]]
    opened_driver LD_PRELOAD="$SHIM"
    [[ $output == stubs/libcuda.so.1 ]]
    opened_driver LD_PRELOAD="$SHIM" CUDASHIM_ENFORCE=yes
    [[ $output == "$DRIVER" ]]
}

@test "a library gets its own sibling, not that of another release" {
    release new libcublasLt.so.12 12.9.1.4
    release old libcublasLt.so.12 12.1.3.1
    release new libcublas.so.12 12.9.1.4 --needs new/libcublasLt.so.12 --imports cublasLtCreate --runpath "\$ORIGIN"
    program app --needs new/libcublas.so.12 --imports call_cublasLtCreate --runpath "$T/new"
    mends "$T/old" old/libcublasLt.so.12.1.3.1 new/libcublasLt.so.12.9.1.4
    shim LD_LIBRARY_PATH="$T/old" run "$OPENER" open "$T/new/libcublas.so.12" call call_cublasLtCreate
    prints "call_cublasLtCreate: new/"
}

@test "cuDNN opens its own parts, not those of another release" {
    release new libcudnn_graph.so.9 9.10.2
    release old libcudnn_graph.so.9 9.1.0
    opener new/libcudnn.so.9.10.2 --link -Wl,-soname,libcudnn.so.9 --runpath "\$ORIGIN" \
        --code 'int cudnnCreate, cudnnGetVersion;'
    ln -s libcudnn.so.9.10.2 new/libcudnn.so.9
    words=(open "$T/new/libcudnn.so.9" via open libcudnn_graph.so.9 call cudnnGraphVersionCheck)
    run -0 shimmed LD_LIBRARY_PATH="$T/old" "$OPENER" "${words[@]}"
    prints "Check: old/"
    shim LD_LIBRARY_PATH="$T/old" run "$OPENER" "${words[@]}"
    prints "Check: new/"
}

@test "a deny rule leaves the wrong copy in place" {
    right_driver
    stub
    rules <<<$'[libcuda.so*]\ndeny = yes'
    shim LD_LIBRARY_PATH="$T/stubs" run ./app
    [[ $status == 0 && $output == stubs/libcuda.so.1 ]]
    opened_driver "$CUDASHIM" run
    [[ $output == stubs/libcuda.so.1 ]]
}

@test "a lazy executable gets the function that check promises" {
    library old/libcusparse.so.12
    library "$CUDA/libcusparse.so.12" --exports cusparseNew
    program app --needs "$CUDA/libcusparse.so.12" --imports cusparseNew --link -Wl,-z,lazy
    run -127 sandbox LD_LIBRARY_PATH="$T/old" ./app
    shim LD_LIBRARY_PATH="$T/old" check app
    [[ $status == 0 ]]
    shim LD_LIBRARY_PATH="$T/old" run ./app
    [[ $output == /usr/local/cuda/lib64/libcusparse.so.12 ]]
}
