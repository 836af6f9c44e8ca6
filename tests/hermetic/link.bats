#!/usr/bin/env bats
# cudashim link.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# An executable that needs an alias (cuBLAS), a plain link (cuRAND) and, later, cuFFT.
application() {
    library old/libcublas.so.11
    library "$CUDA/libcublas.so.13"
    library "$CUDA/libcurand.so.10"
    library "$CUDA/libcufft.so.12"
    opener app --needs old/libcublas.so.11 --needs "$CUDA/libcurand.so.10" --imports cublasCreate_v2 --string libcufft.so.11
}

listing() {
    find "$1" -mindepth 1 -printf '%P\n' | LC_ALL=C sort | xargs
}

@test "after link and ldconfig the program works with no preload" {
    application
    mkdir -p "$ROOT/etc" && echo /usr/local/lib >"$ROOT/etc/ld.so.conf"
    shim link /usr/local/lib app
    [[ $status == 0 ]]
    sandbox ldconfig
    [[ $(sandbox ldconfig -p) == *libcurand* ]] || skip "this ldconfig does not index libraries of this architecture"
    run -0 sandbox ./app open libcufft.so.11 call cufftGetVersion gcall call_cublasCreate_v2
    prints "cufftGetVersion: /usr/local/cuda/lib64/libcufft.so.12"
    shim link /usr/local/lib app
    [[ $(grep -c ^keep <<<"$output") == 3 ]]
    shim check --strict app
    [[ $status == 0 ]]
}

@test "a library keeps its \$ORIGIN siblings, and they are not exposed" {
    library "$CUDA/libcublasLt.so.12"
    library "$CUDA/libcublas.so.12" --needs "$CUDA/libcublasLt.so.12" --imports cublasLtCreate --runpath "\$ORIGIN"
    program app --needs "$CUDA/libcublas.so.12" --imports call_cublasLtCreate
    shim link dir app
    [[ $(listing dir) == ".cudashim-links libcublas.so.12" ]]
    run -0 sandbox LD_LIBRARY_PATH="$T/dir" ./app
    [[ $output == /usr/local/cuda/lib64/libcublasLt.so.12 ]]
}

@test "--dry-run writes nothing, and --remove takes only what is still link's own" {
    application
    shim link --dry-run dir app
    prints "would create  $T/dir/libcublas.so.11 -> /usr/local/cuda/lib64/libcublas.so.13 (alias)"
    [[ ! -e dir ]]
    shim link --json dir app
    jq -e '[.entries[] | [.action, .kind]] == [["create", "alias"], ["create", "link"], ["create", "alias"]]' <<<"$output"
    touch dir/mine && ln -sf elsewhere dir/libcurand.so.10
    shim link --remove --dry-run dir
    [[ -e dir/libcublas.so.11 ]]
    shim link --remove dir
    [[ $status == 0 && $(listing dir) == "libcurand.so.10 mine" ]]
}

@test "a file in the way stops everything" {
    application
    mkdir dir && echo mine >dir/libcurand.so.10
    shim link dir app
    [[ $status == 1 && $(listing dir) == libcurand.so.10 && $(<dir/libcurand.so.10) == mine ]]
    logs "libcurand.so.10 is in the way"
}

@test "a write that fails leaves nothing" {
    application
    mkdir dir
    run -1 sandbox sh -c "ulimit -f 1; exec '$CUDASHIM' link dir app"
    prints "File too large"
    [[ -z $(listing dir) ]]
}

@test "its own entries follow an upgrade" {
    application
    shim link dir app
    mv "$ROOT/usr/local/cuda" "$ROOT/opt/cuda"
    shim LD_LIBRARY_PATH="$T/dir" link dir app
    [[ $(grep -c ^update <<<"$output") == 3 ]]
    sandbox LD_LIBRARY_PATH="$T/dir" ./app open libcufft.so.11
    shim link --remove dir
    [[ -z $(listing dir) ]]
}

@test "a directory of format 1 stays readable, and an unknown format is left alone" {
    mkdir dir && ln -s /usr/local/cuda/lib64/libcurand.so.10 dir/libcurand.so
    printf 'cudashim links 2\n' >dir/.cudashim-links
    shim link --remove dir
    [[ $status == 2 && -L dir/libcurand.so ]]
    printf 'cudashim links 1\n5e22199318729324 libcurand.so\n' >dir/.cudashim-links
    shim link --remove dir
    [[ $status == 0 && -z $(listing dir) ]]
}

@test "what stays broken is reported, and gets nothing" {
    application
    library old/libcudnn.so.8
    program broken --needs old/libcudnn.so.8 --needs "$CUDA/libcurand.so.10"
    shim link dir broken
    [[ $status == 1 && ! -e dir ]]
    logs "libcudnn.so.8 not found" nvidia-cudnn
}

@test "without a path it writes the .so links, and what is linked to them runs" {
    library "$T/kit/lib/libcufft.so.11"
    library "$T/kit/lib/libcuda.so.1"
    shim CUDA_HOME="$T/kit" link dir
    [[ $(listing dir) == ".cudashim-links libcuda.so libcuda.so.1 libcufft.so libcufft.so.11" ]]
    program app --link -Ldir --link -lcufft --link -lcuda --imports cufftGetVersion,cuInit
    run -0 sandbox LD_LIBRARY_PATH="$T/dir" ./app
    prints kit/lib/libcuda.so.1
}

@test "a stub goes where only the linker is told to look" {
    library "$CUDA/stubs/libcuda.so" --soname libcuda.so.1
    shim link dir
    [[ $status == 0 && $(listing dir) == ".cudashim-links stubs stubs/libcuda.so" ]]
    logs "-L$T/dir/stubs"
    shim link --remove dir
    [[ -z $(listing dir) ]]
}
