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

# An executable for cuBLAS 11, with an alias to 13 in `dir`. Sets $ON_PATH.
aliased() {
    library old/libcublas.so.11
    library "$CUDA/libcublas.so.13"
    program app --needs old/libcublas.so.11 --imports cublasCreate_v2
    library module.so --needs old/libcublas.so.11 --imports cublasCreate_v2
    sandbox "$CUDASHIM" link dir app
    ON_PATH=LD_LIBRARY_PATH=$T/dir:$T/later
}

# cure PATH: runs the link command that check prints for PATH, after which check is content.
cure() {
    local command
    shim "$ON_PATH" check --json "$1"
    command=$(jq -er '.fix[] | select(test("cudashim link"))' <<<"$output")
    sandbox "$ON_PATH" sh -c "${command/ldconfig/ldconfig -X}"
    shim "$ON_PATH" check --strict "$1"
    [[ $status == 0 ]]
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
    library old/libnccl.so.2
    program broken --needs old/libnccl.so.2 --needs "$CUDA/libcurand.so.10"
    shim link dir broken
    [[ $status == 1 && ! -e dir ]]
    logs "libnccl.so.2 not found" "to fix: $CUDASHIM fix broken"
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

@test "an image is built without the driver that it will run on" {
    library "$CUDA/libcudart.so.12"
    library driver/libcuda.so.1 --version none
    library lib/libggml-cuda.so --needs "$CUDA/libcudart.so.12" --needs driver/libcuda.so.1 --imports cudaMalloc,cuInit
    program app --needs lib/libggml-cuda.so --imports call_cudaMalloc,call_cuInit --runpath "$T/lib"
    library "$CUDA/stubs/libcuda.so" --soname libcuda.so.1
    shim link dir app
    [[ $status == 0 && $(listing dir) == ".cudashim-links libcudart.so.12" ]]
    run -0 sandbox LD_LIBRARY_PATH="$T/dir:$T/driver" ./app
    [[ ${lines[*]} == "/usr/local/cuda/lib64/libcudart.so.12 driver/libcuda.so.1" ]]
}

@test "a program that opens libraries by their plain names is served" {
    library "$CUDA/libcublas.so.12"
    opener app --string libcublas.so --string cublasCreate_v2
    shim link dir app
    run -0 sandbox LD_LIBRARY_PATH="$T/dir" ./app open libcublas.so call cublasCreate_v2
    prints "cublasCreate_v2: /usr/local/cuda/lib64/libcublas.so.12"
}

@test "the linker is served whatever LD_LIBRARY_PATH holds" {
    library driver/libcuda.so.1 --version none && ln -s libcuda.so.1 driver/libcuda.so
    shim LD_LIBRARY_PATH="$T/driver" link dir
    [[ $status == 0 ]]
    program app --link -Ldir --link -lcuda --imports cuInit
    [[ $(sandbox LD_LIBRARY_PATH="$T/dir" ./app) == driver/libcuda.so.1 ]]
}

@test "an alias on disk shows in list and check" {
    aliased
    shim "$ON_PATH" list
    [[ $(grep libcublas.so.11 <<<"$output") == *libcublas.so.13* ]]
    shim "$ON_PATH" check app
    [[ $status == 0 ]]
    prints "$T/dir/libcublas.so.11 stands for /usr/local/cuda/lib64/libcublas.so.13"
}

# The archive holds what that release wrote for this program.
@test "a directory that release 0.1 wrote still works, and is recognised, updated and removed" {
    [[ $("${COMPILER[@]}" -dumpmachine) == x86_64-* ]] || skip "its alias is for x86-64"
    library old/libcublas.so.11
    library "$CUDA/libcublas.so.13"
    library "$CUDA/libcurand.so.10"
    program app --needs old/libcublas.so.11 --needs "$CUDA/libcurand.so.10" --imports cublasCreate_v2
    mkdir dir && tar -xzf "$BATS_TEST_DIRNAME/fixtures/links-0.1-x86_64.tar.gz" -C dir
    shim LD_LIBRARY_PATH="$T/dir" run ./app
    [[ $output == /usr/local/cuda/lib64/libcublas.so.13 ]]
    shim LD_LIBRARY_PATH="$T/dir" check --strict app
    [[ $status == 0 ]]
    prints "libcublas.so.11 stands for /usr/local/cuda/lib64/libcublas.so.13"
    mv "$ROOT/usr/local/cuda" "$ROOT/opt/cuda"
    sandbox "$CUDASHIM" link dir app
    sandbox LD_LIBRARY_PATH="$T/dir" ./app
    sandbox "$CUDASHIM" link --remove dir
    [[ -z $(listing dir) ]]
}

@test "a stale alias defeats neither run nor the preload, and its cure works" {
    aliased
    mv "$ROOT"/usr/local/cuda{,-13.1}
    new=/usr/local/cuda-13.1/lib64/libcublas.so.13
    library "$ROOT$new"
    run -127 sandbox "$ON_PATH" ./app
    shim "$ON_PATH" run ./app
    [[ $output == "$new" ]]
    try "$ON_PATH" open "$T/module.so" call call_cublasCreate_v2 open libcublas.so.11 call cublasGetProperty
    prints "call_cublasCreate_v2: $new" "cublasGetProperty: $new"
    cure app
    [[ $(sandbox "$ON_PATH" ./app) == "$new" ]]
}

@test "an alias that shadows a real library gives way under run, and its cure works" {
    aliased
    library later/libcublas.so.11
    [[ $(sandbox "$ON_PATH" ./app) == */libcublas.so.13 ]]
    shim "$ON_PATH" run ./app
    [[ $output == later/libcublas.so.11 ]]
    cure app
    [[ $(sandbox "$ON_PATH" ./app) == later/libcublas.so.11 && -z $(listing dir) ]]
}

@test "the cure for an alias that shadows a library in the loader's cache works" {
    aliased
    library cached/libcublas.so.11
    echo "$T/cached" >"$ROOT/etc/ld.so.conf" && sandbox ldconfig -X
    sandbox ./app || skip "this ldconfig does not index libraries of this architecture"
    cure app
    [[ $(sandbox "$ON_PATH" ./app) == cached/libcublas.so.11 && -z $(listing dir) ]]
}

@test "the cure for an alias that shadows a library off the loader's path works" {
    aliased
    library "$ROOT/usr/local/cuda-11.8/lib64/libcublas.so.11"
    cure app
    [[ $(sandbox "$ON_PATH" ./app) == /usr/local/cuda-11.8/lib64/libcublas.so.11 ]]
}

@test "a stale alias gives way to a real library later on the path, and its cure works" {
    aliased
    rm "$CUDA/libcublas.so.13"
    library later/libcublas.so.11
    shim "$ON_PATH" run ./app
    [[ $output == later/libcublas.so.11 ]]
    try "$ON_PATH" open libcublas.so.11 call cublasCreate_v2
    prints "cublasCreate_v2: later/libcublas.so.11"
    cure app
    [[ $(sandbox "$ON_PATH" ./app) == later/libcublas.so.11 ]]
}

@test "serving a second program keeps what the first needs of an alias" {
    library old/libcublas.so.11 --exports cublasSgemm_v2
    library "$CUDA/libcublas.so.13" --exports cublasSgemm_v2
    program one --needs old/libcublas.so.11 --imports cublasCreate_v2
    program two --needs old/libcublas.so.11 --imports cublasSgemm_v2
    sandbox "$CUDASHIM" link dir one
    sandbox "$CUDASHIM" link dir two
    run -0 sandbox LD_LIBRARY_PATH="$T/dir" sh -c './one && ./two'
}

@test "programs that need different files under one name get nothing" {
    for name in one two; do
        library "$name/libcurand.so.10"
        program "$name/app" --needs "$name/libcurand.so.10"
    done
    shim link dir one/app two/app
    [[ $status == 1 && ! -e dir ]]
    logs "libcurand.so.10 would have to be both" "use two directories"
}

@test "a write that fails midway takes back the earlier ones, and keeps those of earlier runs" {
    application
    library "$CUDA/libnccl.so.2"
    program first --needs "$CUDA/libnccl.so.2"
    sandbox "$CUDASHIM" link dir first
    cp dir/.cudashim-links manifest
    library libfull.so --version none --code '#include <errno.h>
        int link(const char *from, const char *to) {
            static int calls;
            return ++calls == 3 ? errno = ENOSPC, -1 : linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
        }'
    shim LD_PRELOAD="$T/libfull.so" link dir app
    [[ $status == 1 && -z $output && $(listing dir) == ".cudashim-links libnccl.so.2" ]]
    logs "No space left"
    cmp manifest dir/.cudashim-links
}

@test "concurrent runs into a new directory lose no entry" {
    for name in libcufft.so.12 libcurand.so.10 libcudart.so.13 libnccl.so.2; do
        library "$CUDA/$name"
        program "bin/${name%%.*}" --needs "$CUDA/$name"
    done
    # shellcheck disable=SC2016 # For that shell.
    sandbox sh -c 'for n in $(seq 8); do for app in bin/*; do "$0" link "dirs/$n" "$app" & done; wait; done' "$CUDASHIM"
    [[ $(find dirs -name 'lib*' | wc -l) == 32 && $(cat dirs/*/.cudashim-links | grep -c ' lib') == 32 ]]
}

@test "a library that needs the driver gets its link on a machine without one" {
    library driver/libcuda.so.1
    library "$CUDA/libcufft.so.12" --needs driver/libcuda.so.1
    shim link dir
    [[ $status == 0 && $(readlink dir/libcufft.so) == /usr/local/cuda/lib64/libcufft.so.12 ]]
}

@test "NVRTC's builtins get no link, so several of them are no obstacle" {
    library "$CUDA/libnvrtc-builtins.so.12.9"
    library "$CUDA/libnvrtc-builtins.so.13.2"
    shim link dir
    [[ $status == 0 && ! -L dir/libnvrtc-builtins.so ]]
}
