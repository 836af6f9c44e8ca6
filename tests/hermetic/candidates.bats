#!/usr/bin/env bats
# Files that look like the library but must not be loaded.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# passes_over REASON: bad/libcufft.so.11 loses for that reason, unrun, to a good copy further away.
passes_over() {
    [[ -e $CUDA/libcufft.so.11 ]] || library "$CUDA/libcufft.so.11"
    rm -f ran
    try CUDASHIM_SEARCH="$T/bad" CUDASHIM_LOG_LEVEL=debug RAN="$T/ran" open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
    logs "$1"
    [[ $(<ran) == /usr/local/cuda/lib64/libcufft.so.11 ]]
    rm -rf bad && mkdir bad
}

# poke FILE OFFSET BYTE
poke() {
    printf '%b' "$3" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

@test "empty, truncated, foreign and non-ELF files" {
    library good/libcufft.so.11
    mkdir bad
    : >bad/libcufft.so.11 && passes_over empty
    head -c 40 good/libcufft.so.11 >bad/libcufft.so.11 && passes_over truncated
    head -c 3000 good/libcufft.so.11 >bad/libcufft.so.11 && passes_over truncated
    echo 'INPUT(libother.so)' >bad/libcufft.so.11 && passes_over "not an ELF file"
    cp good/* bad && poke bad/libcufft.so.11 4 '\1' && passes_over "another architecture"
    cp good/* bad && poke bad/libcufft.so.11 18 '\25' && passes_over "another architecture"
}

@test "FIFOs, directories and links that lead nowhere" {
    mkdir bad
    mkfifo bad/libcufft.so.11 && passes_over "not a regular file"
    mkdir bad/libcufft.so.11 && passes_over "not a regular file"
    ln -s libcufft.so.11 bad/libcufft.so.11 && passes_over passes
    ln -s gone bad/libcufft.so.11 && passes_over passes
}

@test "a library without the symbols that every real copy has" {
    library bad/libcufft.so.11 --without cufftGetVersion
    passes_over "lacks cufftGetVersion"
}

@test "a library whose own needs cannot be met" {
    library gone/libgone.so
    library bad/libcufft.so.11 --needs gone/libgone.so
    passes_over "needs libgone.so: not found"
    library bad/libcufft.so.11 --imports nowhere
    passes_over "imports nowhere, which nothing defines"
}

@test "either kind of hash table will do" {
    for style in sysv gnu; do
        library "$style/libcublas.so.13" --link "-Wl,--hash-style=$style"
        library old/libcublas.so.12
        library module.so --needs old/libcublas.so.12 --imports cublasCreate_v2 --link "-Wl,--hash-style=$style"
        try CUDASHIM_SEARCH="$T/$style" open "$T/module.so" call call_cublasCreate_v2
        prints "call_cublasCreate_v2: $style/libcublas.so.13"
    done
}

@test "a generation that the driver cannot run is refused, and the one that it can is advised" {
    library "$CUDA/libcublas.so.13"
    kernel_driver 550.54.15
    try open libcublas.so.12
    refuses libcublas.so.12
    logs "CUDA 13 needs driver 580 or newer, and this is 550.54.15; try: cudashim fix libcublas.so.12"
    kernel_driver 580.65.06
    try open libcublas.so.12
    loads libcublas.so.12 /usr/local/cuda/lib64/libcublas.so.13
}

@test "a newer compat driver on the path lifts that" {
    library "$CUDA/libcublas.so.13"
    library compat/libcuda.so.580.65.06 --soname libcuda.so.1
    ln -s libcuda.so.580.65.06 compat/libcuda.so.1
    kernel_driver 550.54.15
    try LD_LIBRARY_PATH="$T/compat" RAN="$T/ran" open libcublas.so.12
    loads libcublas.so.12 /usr/local/cuda/lib64/libcublas.so.13
    [[ $(<ran) != *libcuda* ]]
}

@test "a substitute must suit every GPU, and what the program asks for some GPU" {
    library "$CUDA/libcublas.so.13"
    kernel_driver 580.65.06 0x1db4 # Volta
    try open libcublas.so.12
    refuses libcublas.so.12
    logs Turing
    kernel_driver 580.65.06 0x1eb8 # and Turing
    try open libcublas.so.12
    refuses libcublas.so.12
    try open libcublas.so.13
    loads libcublas.so.13 /usr/local/cuda/lib64/libcublas.so.13
    rm -r "$ROOT/sys/bus/pci/drivers/nvidia/0000:1db4"
    try open libcublas.so.12
    loads libcublas.so.12 /usr/local/cuda/lib64/libcublas.so.13
}

@test "the driver's library must match the kernel's, or be a newer compat one" {
    kernel_driver 570.86.10
    library "$ROOT/usr/local/nvidia/lib64/libcuda.so.550.54.15" --soname libcuda.so.1
    library "$ROOT/usr/local/cuda-12.2/compat/libcuda.so.535.54.03" --soname libcuda.so.1
    try open libcuda.so.1
    refuses libcuda.so.1
    logs "the kernel runs 570.86.10"
    library "$ROOT/usr/local/cuda-13.0/compat/libcuda.so.580.65.06" --soname libcuda.so.1
    try open libcuda.so.1
    loads libcuda.so.1 /usr/local/cuda-13.0/compat/libcuda.so.580.65.06
}

@test "control characters in a name cannot forge a line" {
    library "$T/a"$'\ncudashim: forged\e[2J'/libcufft.so.11 --label odd
    UNPREDICTABLE=1 try CUDASHIM_SEARCH="$T/a*" open libcufft.so.11
    [[ $status == 0 && ${#stderr_lines[@]} == 1 ]]
    logs 'a\x0acudashim: forged\x1b[2J'
}

@test "a compat driver lifts nothing on a desktop GPU" {
    library "$CUDA/libcublas.so.13"
    library compat/libcuda.so.580.65.06 --soname libcuda.so.1
    ln -s libcuda.so.580.65.06 compat/libcuda.so.1
    kernel_driver 535.183.01 0x2204
    try LD_LIBRARY_PATH="$T/compat" open libcublas.so.12
    refuses libcublas.so.12
    logs "needs driver 580"
    kernel_driver 535.183.01 0x2235 # The same chip, in an A40.
    STATUS=0 try LD_LIBRARY_PATH="$T/compat" open libcublas.so.12
}

@test "a major past the catalog needs at least what the last one does" {
    library "$CUDA/libcublas.so.14"
    kernel_driver 535.183.01
    try open libcublas.so
    refuses libcublas.so
    kernel_driver 595.45.04
    try open libcublas.so
    loads libcublas.so /usr/local/cuda/lib64/libcublas.so.14
    kernel_driver 595.45.04 0x1db4
    try open libcublas.so
    refuses libcublas.so
}

@test "a library that asks for an executable stack loses exactly where glibc refuses it" {
    library bad/libcufft.so.11 --link -Wl,-z,execstack
    if sandbox "$OPENER" open "$T/bad/libcufft.so.11"; then
        try CUDASHIM_SEARCH="$T/bad" open libcufft.so.11
        loads libcufft.so.11 "$T/bad/libcufft.so.11"
    else
        passes_over "executable stack"
    fi
}
