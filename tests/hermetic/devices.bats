#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031,SC2154 # Each test has its own variables, some from bats's `run`.
# bats file_tags=packages
# Whether an environment can use this GPU, and what to do if it cannot.

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

PASCAL=0x1b80 AMPERE=0x2204 HOPPER=0x2330 BLACKWELL=0x2b85

setup() {
    standin_setup
    venv
}

# fatbin CONTAINER...: C for a fat binary. A container is targets with commas, such as sm_90a or
# compute_75:88, which has that version of PTX.
fatbin() {
    local container target kind version flags numbers=""
    for container; do
        read -ra targets <<<"${container//,/ }"
        numbers+="0xba55ed50, 0x100001, $((${#targets[@]} * 64)), 0,"
        for target in "${targets[@]}"; do
            [[ $target =~ ^(sm|compute)_([0-9]+)([af]?):?([0-9]*)$ ]]
            kind=2 version=${BASH_REMATCH[4]:-70} flags=0
            [[ ${BASH_REMATCH[1]} == sm ]] || kind=1
            [[ ${BASH_REMATCH[3]} != a ]] || flags=0x100000
            [[ ${BASH_REMATCH[3]} != f ]] || flags=0x200000
            numbers+="$kind, 64, 0, 0, 0, 0, $((version / 10 << 16 | version % 10)), ${BASH_REMATCH[2]}, 0, 0, $flags, 0, 0, 0, 0, 0,"
        done
    done
    echo "__attribute__((section(\".nv_fatbin\"), aligned(8), used)) const unsigned fat[] = {$numbers};"
}

# engine CONTAINER...
engine() {
    package engine 1.0
    module engine/_C.so --code "$(fatbin "$@")"
}

@test "which code runs on which GPU" {
    while read -r expected gpu targets; do
        engine "$targets"
        check "$expected" --driver 570 --gpu "$gpu"
    done <<'EOF'
0 8.6 sm_80,sm_90
1 8.6 sm_89
1 12.0 sm_80,sm_90
0 12.0 compute_90
1 7.5 compute_80
1 12.0 compute_90:88
0 9.0 sm_90a
1 10.0 compute_90a
1 10.3 sm_100a
0 10.3 sm_100f
1 12.0 compute_100f
EOF
}

@test "a package without code for the GPU is broken, and is told the flag" {
    driver 595.45.04 "$BLACKWELL"
    engine sm_80,sm_90
    check 1
    prints "GPU sm_120; driver 595.45.04" "no code for sm_120, only for sm_80, sm_90" "arch=compute_120,code=sm_120"
}

@test "a GPU that is not served is a warning beside one that is, but --gpu must serve each" {
    driver 595.45.04 "$AMPERE" "$BLACKWELL"
    engine sm_80
    check 0 --json
    verdict engine warning
    check 1 --gpu 8.6,12.0
    check 0 --gpu "sm_86, 89" --strict
    for list in "" 8 8.6,,9.0 rtx; do
        check 2 --gpu "$list"
        logs "--gpu takes compute capabilities"
    done
}

@test "a module for newer GPUs beside one that runs is no fault, but a little old code is no excuse" {
    driver 595.45.04 "$AMPERE"
    engine sm_80,sm_90
    module engine/_hopper.so --code "$(fatbin sm_90a sm_90a sm_90a)"
    check 0 --strict
    engine sm_80 sm_90{,,,,,,,,,,,}
    check 1
}

@test "a damaged fat binary, an unknown GPU and a hanging nvidia-smi fail nothing" {
    driver 595.45.04 "$BLACKWELL"
    package engine 1.0
    module engine/_C.so --code "$(fatbin sm_80 | sed 's/0x100001, 64/0x100001, 6400/')"
    check 0
    engine sm_80
    rm -r "$ROOT/sys/bus" && kernel_driver 595.45.04 0xfffe
    check 0
    prints "GPU unknown"
    rm -r "$ROOT/sys/bus"
    printf '#!/bin/sh\nexec sleep 600\n' | install -D /dev/stdin bin/nvidia-smi
    check 0 PATH="$T/bin:/usr/bin"
    prints "no GPU seen"
}

@test "where files do not tell, nvidia-smi is asked" {
    torch 13
    printf '#!/bin/sh\necho "566.36, 7.5, NVIDIA GeForce RTX 2080 Ti"\n' | install -D /dev/stdin "$ROOT/usr/lib/wsl/lib/nvidia-smi"
    check 1
    prints "GPU sm_75; driver 566.36" "needs driver 580"
}

@test "a rescue passes over a release that has dropped the GPU" {
    kernel_driver 570.86.10 "$PASCAL"
    library near/libcutensor.so.2 --code "$(fatbin sm_75{,,,})"
    library far/libcutensor.so.2 --code "$(fatbin sm_75{,,} sm_60)"
    try CUDASHIM_SEARCH="$T/near" open libcutensor.so.2
    refuses libcutensor.so.2
    logs "has no code for GPUs before sm_75"
    try CUDASHIM_SEARCH="$T/near:$T/far" open libcutensor.so.2
    loads libcutensor.so.2 "$T/far/libcutensor.so.2"
}

@test "a static runtime needs its driver too" {
    package engine 1.0
    module engine/_C.so --code "$(fatbin sm_80)" --string cudaThreadExit --string cudaLogsCurrent
    check 0 --driver 580
    check 1 --driver 570
    prints "CUDA 13 needs driver 580"
}

@test "a CPU build beside a GPU is a warning with the build that fits, unless a package wants it" {
    package torch 2.11.0+cpu
    module torch/lib/libtorch_cpu.so
    package torchvision 0.26.0+cpu torch
    package onnxruntime 1.23.2
    package speech 1.0 onnxruntime
    check 0 --json
    json '.packages == []'
    check 0 --json --driver 570 --gpu 12.0
    json '[.packages[] | .name, .status] == ["torch", "warning"]'
    json '.fix[0] | endswith("install torch torchvision --index-url https://download.pytorch.org/whl/cu128")'
}

@test "a package that a twin has overwritten, or whose module is gone, is broken" {
    package infer-gpu 1.0
    module infer/_state.abi3.so
    package infer 1.0
    module infer/_state.abi3.so --exports "$(echo cpu_only_{1..300} | tr ' ' ,)"
    check 1 --json
    verdict infer-gpu broken
    json '.fix == ["'"$PYTHON -m pip uninstall --yes infer && $PYTHON -m pip install 'infer-gpu==1.0' --no-deps --force-reinstall"'"]'
    rm -r "$SITE"/infer{,-1.0.dist-info}
    check 1
    prints "its file _state.abi3.so is gone"
}

@test "a container without the driver's libraries is told so, but not in an image build" {
    torch 13
    kernel_driver 595.45.04
    check 1 NVIDIA_VISIBLE_DEVICES=all --strict
    prints "--gpus all"
    check 0 NVIDIA_VISIBLE_DEVICES=all --strict --driver 595
}

@test "a compat driver is offered only for a branch that its note lists" {
    torch 13
    library "$ROOT/usr/local/cuda-13.2/compat/libcuda.so.595.45.04" --soname libcuda.so.1 \
        --code '__attribute__((section(".note.cuda.fwd_compatibility"), used)) const char note[] = "{\"driver\":[535,570]}";'
    driver 570.86.10 "$HOPPER"
    check 1
    prints "export LD_LIBRARY_PATH=/usr/local/cuda-13.2/compat"
    rm -r "$ROOT/usr/local/lib" && driver 550.54.15 "$HOPPER"
    check 1
    omits compat
}

@test "a driver that was upgraded under the running kernel needs a reboot" {
    copies "$ROOT/usr/lib" libcuda.so.1=580.178.04
    kernel_driver 580.173.02
    check 1
    prints "# reboot"
}

@test "a library that is linked in, or a part that is bundled, is not missing" {
    functions cublasS
    package imaging-cu12 1.0
    module imaging/_core.so "${FUNCTIONS[@]}" --string "libcublas_$(printf '%040d' 7)"
    library "$SITE/imaging/libnvrtc-builtins-0123abcd.so.12.6.85"
    library "$SITE/imaging/libnvrtc-4567abcd.so.12.6.85"
    module imaging/_jit.so --rpath "\$ORIGIN" --needs "$SITE"/imaging/libnvrtc-4*  --needs "$SITE"/imaging/libnvrtc-b*
    module imaging/_later.so --rpath "\$ORIGIN" --needs "$SITE"/imaging/libnvrtc-4*
    check 0 --strict
}

@test "a package that is a link to a directory is checked, and so is a conda package's plugin" {
    package speech 1.0
    module speech/_ext.so libcurand.so.10
    mv "$SITE/speech" . && ln -s "$T/speech" "$SITE" && touch speech/__init__.py
    check 1 --json
    verdict speech broken

    conda_env
    library "$CONDA_ENV/lib/server/cuda/libbackend.so" --needs "$(stock libcudart.so.13)"
    conda_package server 1.0 cuda-version lib/server/cuda/libbackend.so
    mv "$CONDA_ENV"/conda-meta/server-1.0-{h0,cuda_130}_0.json
    check 1 --json
    verdict server broken
}

@test "each cause is said once, and what no command can do is a sentence" {
    torch 13
    library system/libavutil.so.59
    package codec 1.0
    module codec/_C.abi3.so libcudart.so.12 libcufft.so.11
    package video 1.0
    module video/_C.abi3.so libcudart.so.13 --needs system/libavutil.so.59
    check 1
    prints "libcudart.so.12 and libcufft.so.11 are missing" "# install FFmpeg's libraries for video"
    [[ $(grep -c libcudart.so.12 <<<"$output") == 1 ]]
}

@test "an editable extension is built again, and a local build comes from its own index" {
    torch 13
    mv "$SITE"/torch-2.11.0{,+cu130}.dist-info
    package torchvision 0.26.0 torch==2.11.0
    module torchvision/_C.so libcudart.so.12 libtorch_cuda.so --imports "$STRUCT_GETTER"
    check 1
    prints "'torchvision==0.26.0' --no-deps --force-reinstall --index-url https://download.pytorch.org/whl/cu130"
    echo '{"dir_info": {"editable": true}, "url": "file:///home/project"}' >"$INFO/direct_url.json"
    check 1
    prints "--no-build-isolation -e /home/project"
}
