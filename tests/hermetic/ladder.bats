#!/usr/bin/env bats
# The four rungs, for names given to dlopen.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

@test "the same soname is found off the path, and logged once" {
    library "$CUDA/libcufft.so.11"
    run -1 sandbox "$OPENER" open libcufft.so.11
    try open libcufft.so.11 close open libcufft.so.11 call cufftGetVersion
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    [[ $stderr == "cudashim: libcufft.so.11 -> /usr/local/cuda/lib64/libcufft.so.11 (same soname; for opener)" ]]
    [[ $output != *stale* ]]
}

@test "a library is found under its full version" {
    library "$ROOT/usr/lib64-nvidia/libcuda.so.581.22" --soname libcuda.so.1
    try open libcuda.so.1
    loads libcuda.so.1 /usr/lib64-nvidia/libcuda.so.581.22
}

@test "a file whose name does not continue its soname is found" {
    library "$CUDA/libcudart.so.11.8.89" --soname libcudart.so.11.0
    library "$ROOT/opt/cuda/nvvm/lib64/libnvvm.so" --soname libnvvm.so.4
    try open libcudart.so.11.0 open libnvvm.so.4
    loads libcudart.so.11.0 /usr/local/cuda/lib64/libcudart.so.11.8.89
    loads libnvvm.so.4 /opt/cuda/nvvm/lib64/libnvvm.so
}

@test "a library is found under a wheel's hashed name" {
    library "$T/site/torch/lib/libcudart-d0da41ae.so.11.0" --version libcudart.so.11.0
    try PYTHONPATH="$T/site" open libcudart.so.11.0
    loads libcudart.so.11.0 "$T/site/torch/lib/libcudart-d0da41ae.so.11.0"
}

@test "a link that lies about the major is not the same soname" {
    library "$CUDA/libcudnn.so.9"
    ln -s libcudnn.so.9 "$CUDA/libcudnn.so.8"
    try open libcudnn.so.8
    refuses libcudnn.so.8
}

@test "a broken copy on the path gives way to a good one" {
    mkdir path && : >path/libcufft.so.11
    library "$CUDA/libcufft.so.11"
    try LD_LIBRARY_PATH="$T/path" open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    logs "in place of $T/path/libcufft.so.11"
}

@test "an unversioned name is the one major installed, logged as assumed" {
    library "$CUDA/libcudart.so.12"
    try open libcudart.so
    loads libcudart.so /usr/local/cuda/lib64/libcudart.so.12
    logs assumed
}

@test "an unversioned name is the soname that the caller links" {
    library near/libcudart.so.12
    library "$CUDA/libcudart.so.13"
    opener app --needs near/libcudart.so.12 --runpath "$T/near"
    OPENER=$T/app try open libcudart.so
    loads libcudart.so "$T/near/libcudart.so.12"
}

@test "an unversioned name is the soname that the caller names" {
    library "$CUDA/libcudart.so.12"
    library "$CUDA/libcudart.so.13"
    ln -s libcudart.so.13 "$CUDA/libcudart.so"
    opener app --string libcudart.so.12
    OPENER=$T/app try open libcudart.so
    loads libcudart.so /usr/local/cuda/lib64/libcudart.so.12
}

@test "an unversioned name follows the program's generation" {
    library lib/libcudart.so.11.0
    library "$CUDA/libcufft.so.10"
    library "$CUDA/libcufft.so.11"
    opener app --needs lib/libcudart.so.11.0 --runpath "$T/lib"
    OPENER=$T/app try open libcufft.so
    loads libcufft.so /usr/local/cuda/lib64/libcufft.so.10
}

@test "with several majors and no evidence, the nearest is taken where the table substitutes" {
    library near/libcublas.so.12
    library "$CUDA/libcublas.so.13"
    try CUDASHIM_SEARCH="$T/near" open libcublas.so
    loads libcublas.so "$T/near/libcublas.so.12"
}

@test "otherwise it is refused, with a rule that works" {
    library "$CUDA/libcudart.so.12"
    library "$CUDA/libcudart.so.13"
    try open libcudart.so
    refuses libcudart.so
    logs "try: cudashim check libcudart.so"
    shim check libcudart.so
    prints "'[libcudart.so]' 'use = libcudart.so.13'"
    shim explain libcudart.so
    sandbox sh -c "${lines[-1]}"
    try open libcudart.so
    loads libcudart.so /usr/local/cuda/lib64/libcudart.so.13
}

@test "a newer major stands in, and dlopen returns the real file" {
    library "$CUDA/libcublas.so.13"
    try open libcublas.so.11 call cublasGetProperty
    loads libcublas.so.11 /usr/local/cuda/lib64/libcublas.so.13
    logs "(newer major, 500 symbols checked; for opener)"
}

@test "the closest newer major wins among equals" {
    library "$CUDA/libcublas.so.12"
    library "$CUDA/libcublas.so.13"
    try open libcublas.so.11
    loads libcublas.so.11 /usr/local/cuda/lib64/libcublas.so.12
}

@test "a real copy far away beats a newer major nearby" {
    library near/libcublas.so.13
    library "$ROOT/opt/cuda/lib64/libcublas.so.11"
    try CUDASHIM_SEARCH="$T/near" open libcublas.so.11
    loads libcublas.so.11 /opt/cuda/lib64/libcublas.so.11
}

@test "an older major is never taken" {
    library "$CUDA/libcublas.so.12"
    try open libcublas.so.13
    refuses libcublas.so.13
}

@test "a major that the table does not know is refused" {
    library "$CUDA/libcublas.so.14"
    try open libcublas.so.12
    refuses libcublas.so.12
    logs "has not been compared"
}

@test "a pair marked never is refused with glibc's message, the reason and the install" {
    library "$CUDA/libcudnn.so.9"
    expected=$(sandbox "$OPENER" open libcudnn.so.8) || true
    try RAN="$T/ran" open libcudnn.so.8 open libcudnn.so.8
    [[ ${lines[0]} == "$expected" && ! -e ran ]]
    [[ ${#stderr_lines[@]} == 1 ]]
    logs "not replaced by /usr/local/cuda/lib64/libcudnn.so.9: incompatible ABI"
    only_on_x86_64
    logs "try: cudashim fix libcudnn.so.8"
    shim fix --dry-run libcudnn.so.8
    prints "nvidia-cudnn-cu12<9"
}

@test "cuSPARSE 12 stands for 11 only by a rule" {
    library "$CUDA/libcusparse.so.12"
    try open libcusparse.so.11
    refuses libcusparse.so.11
    logs "not substituted by default (the rules for buffers"
    rules <<<$'[libcusparse.so.11]\nuse = libcusparse.so.12'
    try open libcusparse.so.11
    loads libcusparse.so.11 /usr/local/cuda/lib64/libcusparse.so.12
}

@test "an opt-in pair takes a rule" {
    library "$CUDA/libcudart.so.13"
    try open libcudart.so.12
    refuses libcudart.so.12
    logs "not substituted by default" "try: cudashim fix libcudart.so.12"
    shim check libcudart.so.12
    [[ $output == *"cudashim fix"* && $output != *"use = "* ]]
    rules <<<$'[libcudart.so.12]\nuse = libcudart.so.13'
    try open libcudart.so.12 call cudaMalloc
    prints "cudaMalloc: /usr/local/cuda/lib64/libcudart.so.13"
}

@test "substitute = no keeps every major apart" {
    library "$CUDA/libcublas.so.13"
    try CUDASHIM_SUBSTITUTE=no open libcublas.so.12
    refuses libcublas.so.12
    logs "substitute = no"
}

@test "with no candidate, and for unknown names, the shim is silent" {
    library "$CUDA/libunknown.so.1"
    try open libcublas.so.12 open libunknown.so.1 open /missing/libcublas.so.12
    refuses libcublas.so.12
    refuses libunknown.so.1
    silent
}

@test "only a rule redirects a missing path" {
    library "$CUDA/libcublas.so.12"
    try open /old/libcublas.so.12
    refuses /old/libcublas.so.12
    rules <<<$'[/old/*]\nuse = libcublas.so.12'
    try open /old/libcublas.so.12
    loads /old/libcublas.so.12 /usr/local/cuda/lib64/libcublas.so.12
}

@test "absence is not remembered" {
    library staged/libcufft.so.11
    UNPREDICTABLE=1 try open libcufft.so.11 sh "mkdir -p /opt/cuda/lib && cp staged/* /opt/cuda/lib" open libcufft.so.11
    prints "libcufft.so.11 failed"
    loads libcufft.so.11 /opt/cuda/lib/libcufft.so.11
}

@test "a directory that glibc remembers as missing is seen once it exists" {
    library staged/libcufft.so.11
    library staged/libcurand.so.10
    library module.so --needs staged/libcufft.so.11 --needs staged/libcurand.so.10
    try LD_LIBRARY_PATH="$T/late" sh "mv staged late" open "$T/module.so"
    loads "$T/module.so" "$T/module.so"
}

@test "a rescued name holds for RTLD_NOLOAD, and RTLD_GLOBAL is honoured" {
    library "$CUDA/libcublas.so.13"
    try open libcublas.so.12 gcall cublasCreate_v2 mode noload,global open libcublas.so.12 gcall cublasGetProperty
    prints "cublasCreate_v2: absent" "cublasGetProperty: /usr/local/cuda/lib64/libcublas.so.13"
}
