#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# What `fix` fetches, and that neither it nor printed advice harms what is installed.

load common

NEWEST=$CUDART-12.9.79

cudnn_8_beside_9() {
    pip_venv
    torch "$CUDART-12.8.90:libcudart.so.12" nvidia-cudnn-cu12-9.10.2.21:libcudnn.so.9
    package speech --needs "$(file_of nvidia-cudnn-cu12-8.9.7.29 libcudnn.so.8)" \
        --needs "$(file_of "$CUDART-12.8.90" libcudart.so.12)" --imports cudnnCreate
}

torch_13() {
    pip_venv
    torch nvidia-cuda-runtime-13.0.96:libcudart.so.13 nvidia-nccl-cu13-2.29.7:libnccl.so.2:ncclCommResume
}

@test "the real library is fetched although a substitute would do, and a second run has nothing to do" {
    pip_venv
    infer
    fixes infer
    stores nvidia-cublas-cu12-12.8.4.1 "$NEWEST"
    imports infer
    [[ $stderr != *libcublas.so.13* ]]
    exits 0 cudashim fix
    [[ $output != *"To "* && -z $stderr ]]
}

@test "--minimal fetches only what no substitute covers" {
    pip_venv
    infer
    fixes infer --minimal
    stores "$NEWEST"
}

@test "the substitute stays if the real library cannot be fetched, or lacks an import" {
    pip_venv
    infer
    rm "$ROOT"/opt/index/nvidia_cublas_cu12*
    exits 0 cudashim fix --yes
    logs "note: what stands in for libcublas.so.12 stays"
    imports infer

    library new/libcublas.so.13 --exports cublasLater
    cp new/libcublas.so.13 "$ROOT$SITE/nvidia/cu13/lib"
    library new/libcublas.so.12 --exports cublasLater
    package later --needs new/libcublas.so.12 --imports cublasLater
    cp "$MADE"/index/nvidia_cublas_cu12* "$ROOT/opt/index"
    exits 0 cudashim fix --yes
    imports later
    logs libcublas.so.13
}

@test "an environment of uv needs no pip" {
    uv_venv
    needs_cudart infer
    fixes infer
    stores "$NEWEST"
}

@test "a conda environment is fixed with its pip" {
    conda_env
    infer
    fixes infer
}

@test "the system's Python is fixed, although it is externally managed" {
    system_python
    infer
    fixes infer
}

@test "for a program, a user who is not root gets a store in the home" {
    pip_venv
    become 1000
    program "$ROOT/opt/app" --needs "$(file_of "$NEWEST" libcudart.so.12)"
    exits 0 cudashim fix --yes /opt/app
    [[ -d home/.local/share/cudashim/wheels/$NEWEST-$(uname -m) && ! -e $ROOT$SHARED && ! -e $ROOT$SITE/_cudashim ]]
}

@test "requirements are followed in full" {
    pip_venv
    while read -r release requirement; do
        rm -rf tree-infer "$ROOT$SITE"/{infer*,_cudashim}
        needs_cudart infer --requires "$CUDART$requirement"
        exits 0 cudashim fix --yes
        stores "$CUDART-$release"
    done <<EOF
12.8.90 ==12.8.90; extra == 'cuda'
12.8.90 ~=12.8.0
12.8.90 [x] (>=12.1, <12.9)
12.8.90 !=12.9.*
12.8.90 <=12.8.90; (platform_machine == "$(uname -m)" or os_name == "nt") and python_version >= "3.10"
12.9.79 ==12.8.90; python_version < "3.9"
12.9.79 ==12.8.90; sys_platform == "win32" and extra == "cuda"
12.9.79 ==12.8.90; platform_machine not in "x86_64 aarch64"
EOF
}

@test "a compiler is not newer than the driver" {
    pip_venv
    kernel_driver 535.183.01
    package jit --needs "$(file_of nvidia-cuda-nvrtc-cu12-12.8.93 libnvrtc.so.12)"
    fixes jit
    stores nvidia-cuda-nvrtc-cu12-12.1.105
}

@test "a module for a CUDA that is not known yet gets no wheel of another" {
    pip_venv
    library later/libcudart.so.99
    package later --needs later/libcudart.so.99 --needs "$(file_of nvidia-nccl-cu12-2.29.3 libnccl.so.2)"
    exits 1 cudashim fix --yes
    stores
}

@test "a library is fetched by its name, or by a script that names it" {
    pip_venv
    exits 0 cudashim fix --yes libnccl.so.2
    printf 'import ctypes\nctypes.CDLL("libcudart.so.12")\n' >app.py
    exits 1 cudashim check app.py
    exits 0 cudashim fix --yes app.py
    exits 0 python3 app.py
    [[ ! -e $ROOT$SHARED ]]
}

@test "a script that tries several majors needs only one" {
    pip_venv
    installed nvidia-cuda-runtime-13.0.96
    printf 'NAMES = "libcudart.so.12", "libcudart.so.13", "libcuda.so.1"\n' >app.py
    exits 0 cudashim fix --yes app.py
    stores
}

@test "cuDNN 8 goes beside cuDNN 9" {
    cudnn_8_beside_9
    fixes "torch, speech"
    stores nvidia-cudnn-cu12-8.9.7.29
}

@test "the advice for cuDNN 8 keeps cuDNN 9" {
    cudnn_8_beside_9
    exits 1 cudashim explain "libcudnn.so.8: cannot open shared object file: No such file or directory"
    command=$(grep -m 1 'cudashim fix' <<<"$output")
    exits 0 sh -c "$command --yes"
    imports torch
    imports "torch, speech" cudashim run
}

@test "a deleted file is made good in the pinned release" {
    torch_13
    rm "$ROOT$SITE/nvidia/nccl/lib/libnccl.so.2"
    fixes torch
    stores nvidia-nccl-cu13-2.29.7
}

@test "an overwritten library comes back in the pinned release" {
    torch_13
    installed nvidia-nccl-cu12-2.29.3
    fixes torch
    stores nvidia-nccl-cu13-2.29.7
}

@test "the advice for an overwritten library reinstalls the pinned release" {
    torch_13
    installed nvidia-nccl-cu12-2.29.3
    follow_advice
    cmp "$ROOT$SITE/nvidia/nccl/lib/libnccl.so.2" "$(file_of nvidia-nccl-cu13-2.29.7 libnccl.so.2)"
}

@test "uv's advice works too, and changes no installed file" {
    uv_venv
    infer
    before=$(contents)
    follow_advice
    imports infer
    [[ -z $(comm -23 <(echo "$before") <(contents)) ]]
}

@test "a soname with a minor gets that minor" {
    pip_venv
    package jit --needs "$(file_of nvidia-cuda-nvrtc-cu12-12.1.105 libnvrtc-builtins.so.12.1)"
    fixes jit
    stores nvidia-cuda-nvrtc-cu12-12.1.105
}

@test "an old GPU gets the last release that runs on it" {
    pip_venv
    kernel_driver 570.133.07 0x1db4
    package net --needs "$(file_of nvidia-cudnn-cu12-9.14.0.64 libcudnn.so.9)"
    fixes net
    stores nvidia-cudnn-cu12-9.10.2.21
}

@test "nothing is fetched that the driver cannot run" {
    pip_venv
    kernel_driver 570.133.07
    package new --needs "$(file_of nvidia-cuda-runtime-13.0.96 libcudart.so.13)"
    exits 1 cudashim fix --yes
    prints "new 1.0" 580
    stores
}

@test "what a fetched library needs is fetched next" {
    pip_venv
    library "tree/nvidia/cusparse/lib/libcusparse.so.12" --needs "$(file_of "$NEWEST" libcudart.so.12)"
    publish tree nvidia-cusparse-cu12 12.5.8.93 "$ROOT/opt/index"
    package sparse --requires nvidia-cusparse-cu12 --needs tree/nvidia/cusparse/lib/libcusparse.so.12
    fixes sparse
    stores "$NEWEST" nvidia-cusparse-cu12-12.5.8.93
}

@test "a wheel may hold its library under the plain name, as NVVM's does" {
    pip_venv
    kernel_driver 570.133.07
    library tree/nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so --soname libnvvm.so.4
    publish tree nvidia-cuda-nvcc-cu12 12.8.93 "$ROOT/opt/index"
    package jit --needs tree/nvidia/cuda_nvcc/nvvm/lib64/libnvvm.so
    fixes jit
}

# As in CuPy: compiled code calls ctypes, so that no Python frame shows the name.
@test "what was fetched is used although the host has loaded another major" {
    pip_venv
    torch nvidia-cuda-runtime-13.0.96:libcudart.so.13 nvidia-cuda-nvrtc-13.0.88:libnvrtc.so.13
    package linked --needs "$(file_of nvidia-cuda-nvrtc-cu12-12.8.93 libnvrtc.so.12)"
    package jit --code 'const char *name = "libnvrtc.so.12";'
    echo 'ctypes.CDLL(ctypes.c_char_p.in_dll(native, "name").value.decode())' >>"$ROOT$SITE/jit/__init__.py"
    fixes linked
    imports jit
    imports "torch, jit"
}

@test "no download cures an extension for another generation of its host" {
    torch_13
    package vision --needs "$(file_of "$NEWEST" libcudart.so.12)" --needs tree-torch/torch/lib/libtorch_cuda.so \
        --imports _ZN2at4cuda26getCurrentDevicePropertiesEv
    exits 1 cudashim fix --yes
    prints "vision 1.0" "the release of vision that is built for torch 2.11.0"
    stores
}

@test "a package that cannot be cured does not keep another from its cure" {
    pip_venv
    infer
    library libgone.so.1
    package other --needs libgone.so.1 --needs "$(file_of nvidia-nccl-cu12-2.29.3 libnccl.so.2)"
    exits 1 cudashim fix --yes
    prints libgone.so.1
    imports infer
}

@test "an executable ends with a command that starts it" {
    program "$ROOT/opt/my app" --needs "$(file_of "$NEWEST" libcudart.so.12)" --imports cudaMalloc
    exits 0 cudashim fix --yes "/opt/my app"
    command=$(grep 'cudashim run' <<<"$output")
    exits 0 sh -c "$command"
    [[ $output == "$NEWEST" && -z $(find "$ROOT" -name '*.pth') ]]
}

@test "modules named by path get their own environment enabled" {
    pip_venv
    infer
    first=$SITE
    bare_venv /opt/active
    exits 0 cudashim fix --yes "$first/infer"
    exits 0 /opt/venv/bin/python -c 'import infer'
    [[ ! -e $ROOT$SITE/cudashim.pth ]]
}

@test "no text from a package reaches the installer" {
    pip_venv
    mkdir -p "$ROOT/usr/local/bin"
    rm "$ROOT$SITE/pip"
    printf '#!/bin/sh\nprintf "%%s\\n" "$@" >>%s\nexit 1\n' "$T/arguments" | install /dev/stdin "$ROOT/usr/local/bin/pip3"
    for text in '==12.8.90 --index-url=file:///marker' ' @ file:///marker.whl' '[marker]==12.8.90' \
        "==12.\$(marker)" '==12.8.90+marker' '==12/../../marker' '===marker' $'==12.8\emarker' '==12.8.90; marker'; do
        rm -rf tree-infer
        infer --requires "$CUDART$text" --requires 'nvidia-marker-cu12; extra == "cuda"' --string libcudart.so.12.marker
        exits 1 cudashim fix --yes
        [[ $output$stderr != *$'\e'* ]]
    done
    [[ $(grep -cxE "$CUDART(==12.8.90)?" arguments) == 9 && $(<arguments) != *marker* ]]
}

@test "--dry-run shows packages, sizes and the licence, and changes nothing" {
    pip_venv
    infer
    exits 1 cudashim fix --dry-run --yes
    prints "$CUDART " " MB " https://docs.nvidia.com/cuda/eula/ "$SITE/cudashim.pth" $'To fix:\n  cudashim fix'
    [[ ! -e $ROOT$SITE/_cudashim && ! -e $ROOT$SITE/cudashim.pth ]]
}

@test "nothing happens without consent, which only a terminal can give" {
    pip_venv
    infer
    exits 1 sh -c 'echo y | cudashim fix'
    logs --yes
    for answer in n "" yesterday; do
        exits 1 sh -c "echo $answer | script -qec 'cudashim fix' /dev/null"
        prints "Go ahead?"
    done
    [[ ! -e $ROOT$SITE/_cudashim && ! -e $ROOT$SITE/cudashim.pth ]]
    exits 0 sh -c "echo Yes | script -qec 'cudashim fix' /dev/null"
    prints "Successfully installed"
    imports infer
}

@test "--json leaves standard output to the report" {
    pip_venv
    needs_cudart infer
    exits 1 cudashim fix --json --dry-run
    jq -e '.status == "broken" and .enabled == false and [.wheels[] | .status, .for] == ["planned", "libcudart.so.12"]' <<<"$output"
    exits 0 cudashim fix --json --yes
    jq -e --arg path "$SITE/_cudashim/wheels/$NEWEST-$(uname -m)" '.enabled and .fix == [] and [.wheels[] | .status, .path, .megabytes > 0] == ["installed", $path, true]' <<<"$output"
}

@test "--json reports when consent is lacking too" {
    pip_venv
    infer
    exits 1 cudashim fix --json
    [[ $(jq -r '.wheels[0].status' <<<"$output") == planned ]]
}
