#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# The driver's real libcuda and the toolkit's real stubs. The kernel's side is faked.

load common

COLAB=/usr/lib64-nvidia
TESLA_V100=0x1db4

# driver_version NAME
driver_version() {
    echo "print(version('$1', 'cuDriverGetVersion'))"
}

# The stubs where the toolkit keeps them, with the soname links that people add by hand.
stubs() {
    local dir
    dir=$(package_dir stubs-12)
    mkdir -p "$ROOT$TOOLKIT"
    cp -al "$dir"/targets/*/lib/stubs "$ROOT$TOOLKIT"
    ln -s libcuda.so "$ROOT$TOOLKIT/stubs/libcuda.so.1"
    ln -s libcublas.so "$ROOT$TOOLKIT/stubs/libcublas.so.12"
}

@test "the driver is found off the path, under its full version only" {
    kernel_driver 575.57.08
    package_libs "$ROOT$COLAB" driver-575
    rm "$ROOT$COLAB/libcuda.so.1"
    for name in libcuda.so.1 libcuda.so; do
        rescues "$name" "${PROBE[@]}" "$(driver_version "$name")"
        [ "$output" = 12090 ]
        logged 1 "$name -> $COLAB/libcuda.so.575.57.08 *"
    done
}

@test "of two copies of the driver, the kernel's is taken" {
    package_libs "$ROOT$COLAB" driver-575
    package_libs "$ROOT/usr/local/nvidia/lib64" driver-595
    for version in 575.57.08 595.45.04; do
        kernel_driver "$version"
        rescues libcuda.so.1 "${PROBE[@]}" "CDLL('libcuda.so.1')"
        mapped 1 "*/libcuda.so.$version"
    done
}

@test "a compat driver is taken if it is newer than the kernel's, and never if older" {
    package_libs "$ROOT/usr/local/cuda/compat" driver-575
    kernel_driver 535.216.01
    rescues libcuda.so.1 "${PROBE[@]}" "$(driver_version libcuda.so.1)"
    [ "$output" = 12090 ]

    kernel_driver 595.45.04
    refuses libcuda.so.1 "${PROBE[@]}" "CDLL('libcuda.so.1')"
}

@test "cuBLAS 13 is refused on driver 575, without loading the driver, and taken on 595" {
    toolkit cublas-13
    package_libs "$ROOT$COLAB" driver-575
    kernel_driver 575.57.08
    refuses libcublas.so.12 "${PROBE[@]}" "CDLL('libcublas.so.12')"
    logged 1 'libcublas.so.12 not replaced by *575*; try: cudashim fix libcublas.so.12'
    mapped 0 '*/libcuda.so*'

    rm -r "$ROOT$COLAB"
    package_libs "$ROOT$COLAB" driver-595
    kernel_driver 595.45.04
    rescues libcublas.so.12 "${PROBE[@]}" "print(major('libcublas.so.12'))"
    [ "$output" = 13 ]
}

@test "in a container that hides the kernel's version, libcuda's file tells it" {
    toolkit cublas-13
    package_libs "$ROOT$COLAB" driver-575
    on_loader_path "$COLAB"
    refuses libcublas.so.12 "${PROBE[@]}" "CDLL('libcublas.so.12')"
    logged 1 'libcublas.so.12 not replaced by *575*'
}

@test "a compat driver on the path lets an old kernel driver run cuBLAS 13" {
    toolkit cublas-13
    package_libs "$ROOT/usr/local/cuda/compat" driver-595
    on_loader_path /usr/local/cuda/compat
    kernel_driver 535.216.01
    rescues libcublas.so.12 "${PROBE[@]}" "print(major('libcublas.so.12'))"
    [ "$output" = 13 ]
}

@test "a Volta GPU gets cuBLAS 12, although its driver runs 13 and that is nearer" {
    venv cublas-13
    toolkit cublas-12
    kernel_driver 580.95.05
    put /sys/bus/pci/drivers/nvidia/0000:00:04.0/device "$TESLA_V100"
    rescues libcublas.so.11 "${PROBE[@]}" "print(major('libcublas.so.11'))"
    [ "$output" = 12 ]
}

# passes_over_stubs_in DIR
passes_over_stubs_in() {
    local name
    for name in libcuda.so libcuda.so.1 libcublas.so libcublas.so.11 libcublas.so.12; do
        refuses "$name" CUDASHIM_SEARCH="$1" "${PROBE[@]}" "CDLL('$name')"
        logged 1 "$name not replaced by $1/*: *stub*"
    done
}

@test "the toolkit's stubs are never taken" {
    stubs
    passes_over_stubs_in "$TOOLKIT/stubs"
}

@test "a stub that was moved out of stubs/ is still known for one" {
    stubs
    mv "$ROOT$TOOLKIT/stubs" "$WORK/copies"
    passes_over_stubs_in "$WORK/copies"
}

@test "the real driver and cuBLAS win over nearer stubs" {
    stubs
    toolkit cublas-12
    package_libs "$ROOT$COLAB" driver-575
    rescues libcuda.so.1 CUDASHIM_SEARCH="$TOOLKIT/stubs" "${PROBE[@]}" \
        "$(driver_version libcuda.so.1); print(major('libcublas.so'))"
    [ "${lines[*]}" = "12090 12" ]
    mapped 0 '*/stubs/*'
}

# Under `cudashim run`, links $WORK/program to -lcuda.
link_program() {
    local command=(cc -o "$WORK/program" "$FIXTURES/driver.c" -lcuda)
    fails_with "cannot find -lcuda" sandbox "${command[@]}"
    succeeds sandbox "$CUDASHIM" run -- "${command[@]}"
}

@test "run: -lcuda links where only libcuda.so.1 exists" {
    package_libs "$ROOT$COLAB" driver-575
    on_loader_path "$COLAB"
    link_program
    succeeds sandbox "$WORK/program"
    [ "$output" = 12090 ]
}

@test "run: -lcuda links to the stub, which the program then never gets" {
    stubs
    link_program
    fails_with "libcuda.so.1: cannot open" sandbox "$CUDASHIM" run "$WORK/program"
}

@test "check: a stub that wins as the driver is reported" {
    stubs
    package_libs "$ROOT$COLAB" driver-575
    on_loader_path "$COLAB"
    build program driver.c driver-575 -l:libcuda.so.1
    succeeds sandbox "$CUDASHIM" check "$WORK/program"

    run -1 sandbox LD_LIBRARY_PATH="$TOOLKIT/stubs" "$WORK/program"
    fails_with "$TOOLKIT/stubs/libcuda.so" sandbox LD_LIBRARY_PATH="$TOOLKIT/stubs" \
        "$CUDASHIM" check "$WORK/program"
}
