#!/usr/bin/env bats
# `check` passes what works, fails what does not, and names the package at fault.
# bats file_tags=packages

# shellcheck source=tests/lib/wheels.bash
source "$BATS_TEST_DIRNAME/../lib/wheels.bash"

setup() {
    standin_setup
    venv
}

# A plugin that composes its libraries' names, and lists their wheels only under an extra.
plugin() {
    package xla-cuda12-plugin 0.7.2 nvidia-{cublas,cuda-runtime}'-cu12>=12.1; extra == "with-cuda"'
    functions cublas
    module xla_cuda12_plugin/xla.so "${FUNCTIONS[@]}" --string cudaMalloc
}

# A package with cuDNN 8's front library under a hashed name, and none of its parts.
speech() {
    package speech 4.4.0
    module speech.libs/libcudnn-0123abcd.so.8.9.7 --runpath "\$ORIGIN" --string libcudnn_ops_infer.so.8 \
        --code 'int cudnnCreate() { return 0; } int cudnnGetVersion() { return 0; }'
    module speech/_ext.so --needs "$SITE"/speech.libs/libcudnn-* --rpath "\$ORIGIN/../speech.libs"
}

@test "a plain PyTorch is one line, with nothing to paste" {
    driver 595.45.04
    torch 13
    check 0 --strict
    [[ $output == "Python in $VENV; no GPU seen; driver 595.45.04"$'\n\n'"torch 2.11.0  CUDA 13  ok" ]]
    omits "To fix" nvidia-
    silent
}

@test "builds for other generations, by name or by directory, are alternatives" {
    torch 13
    package quant 0.51.0 'torch>=2.6'
    module quant/libquant_cuda118.so libcudart.so.11.0
    module quant/libquant_cuda128.so libcudart.so.12 libcublas.so.12
    module quant/libquant_cuda130.so libcudart.so.13 libcublas.so.13
    module quant/cu12/ops.so libcudart.so.12
    module quant/cu13/ops.so libcudart.so.13
    check 0 --strict
    prints "quant 0.51.0  CUDA 13  ok"
    omits install
}

@test "builds of which none loads are broken, and only the newest is provided for" {
    torch 13
    package quant 0.51.0
    module quant/libquant_cuda118.so libcudart.so.11.0
    module quant/libquant_cuda128.so libcudart.so.12
    check 1 --json
    verdict quant broken
    verdict torch ok
    would_fetch nvidia-cuda-runtime-cu12
}

@test "a broken file that differs from a working one in any other number is a warning" {
    torch 13
    package kernels 1.0 torch
    for pattern in conv%dd stage%d part_%d_cu13 fa%d/_C; do
        # shellcheck disable=SC2059 # The pattern is the format.
        printf -v first "kernels/$pattern.so" 2 && printf -v second "kernels/$pattern.so" 3
        module "$first" libcudart.so.13
        module "$second" libcudart.so.13 libcufft.so.12
        check 1 --strict --json
        finds warning missing libcufft.so.12
        would_fetch 'nvidia-cufft>=12,<13'
        cp "$SITE/$first" "$SITE/$second"
    done
}

@test "this interpreter's own modules are required, and another's are not" {
    torch 13
    package kernels 1.0 torch
    module kernels/stage2.cpython-312-x86_64-linux-gnu.so libcudart.so.13
    module kernels/stage3.cpython-39-x86_64-linux-gnu.so libcudart.so.13 libcufft.so.12
    check 0 --strict
    module kernels/stage3.cpython-312-x86_64-linux-gnu.so libcudart.so.13 libcufft.so.12
    check 1 --json
    finds broken missing libcufft.so.12
}

@test "a package whose only CUDA module lacks an unknown library is not called ok" {
    copies "$CUDA" libcufft.so.12
    package ranking 1.0
    module ranking/_cpu.so
    module ranking/_cuda.so libcufft.so.12 libpool.so
    check 1 --strict --json
    verdict ranking warning
}

@test "a plugin for a host that is neither installed nor required is not broken, and gets nothing" {
    package geometry 1.0
    module geometry/_core.so
    module geometry/torch_ops.so libtorch_cuda.so libcudart.so.12
    check 0
    would_fetch
    package geometry 1.0 torch
    owns geometry/{_core,torch_ops}.so
    check 1
}

@test "an import that nothing in the environment defines is seen, as the shim sees it" {
    copies "$CUDA" libcufft.so.12
    package ranking 1.0
    module ranking/_cuda.so libcufft.so.12 --imports pool_old_name,PyErr_Clear
    check 1 --json
    finds broken symbols "$SITE/ranking/_cuda.so"
    package pool 1.0
    module pool/libpool.so --version none --exports pool_old_name
    check 0
}

@test "explain judges an extension as check does, with its host loaded" {
    torch 13
    package vision 1.0 torch
    module vision/_C.so libtorch_cuda.so libcudart.so.13 --imports torch_op
    check 0 "$SITE/vision/_C.so"
    shim "$ACTIVE" explain --json "$SITE/vision/_C.so"
    json '.status == "fine"'
}

@test "a part that only another release of cuDNN has is reported, and kept out under run" {
    local part=libcudnn_engines_tensor_ir.so
    copies system "$part.9"
    copies own libcudnn.so.9
    library own/libcudnn.so.9 --runpath "\$ORIGIN"
    opener own/libcudnn_graph.so.9 --runpath "\$ORIGIN"
    program app --needs own/libcudnn.so.9 --runpath "$T/own"
    check 0 LD_LIBRARY_PATH="$T/system" --strict app
    opener own/libcudnn_graph.so.9 --runpath "\$ORIGIN" --string "$part"
    check 1 LD_LIBRARY_PATH="$T/system" --strict --json app
    finds warning siblings "$part.9"
    shim LD_LIBRARY_PATH="$T/system" run "$OPENER" open "$T/own/libcudnn_graph.so.9" via open "$part.9"
    refuses "$part.9"
}

@test "only a directory that is named compat holds a compat driver" {
    kernel_driver 535.183.01
    for dir in compatibility-tests compat; do
        library "$dir/libcuda.so.580.65.06" --soname libcuda.so.1 && ln -s libcuda.so.580.65.06 "$dir/libcuda.so.1"
    done
    check 1 LD_LIBRARY_PATH="$T/compatibility-tests"
    prints "from driver 580.65.06, but the kernel runs 535.183.01"
    check 0 LD_LIBRARY_PATH="$T/compat"
}

@test "the strings of every library in the catalog are seen, whatever their first letter" {
    mapfile -t stems < <(sed -n 's/^\[\(.*\)\]$/\1/p' "$SOURCE/conf/catalog.ini")
    opener app --string "${stems[*]/%/.so\\0}"
    shim check --all --json app
    json "[.findings[].name | sub(\"[.]so.*\"; \"\")] | unique | length >= ${#stems[@]}"
}

@test "a number is a version with a dot, as a directory, or if it goes with the versions linked" {
    torch 13
    package kernels 1.0 torch
    copies "$SITE/kernels" libavutil.so.59
    module kernels/core6.so libcudart.so.13 libavutil.so.58
    module kernels/core7.so libcudart.so.13 libavutil.so.59 --runpath "\$ORIGIN"
    for pair in "k-1.2 k-1.3" "8/k 9/k"; do
        module "kernels/${pair% *}.so" libcudart.so.13 libcufft.so.12
        module "kernels/${pair#* }.so" libcudart.so.13
    done
    module kernels/fast12.so libcudart.so.12
    module kernels/fast13.so libcudart.so.13
    check 0 --strict
}

@test "an extension that would misread its host's struct is named with the host, even if it loads" {
    torch 13
    package vision 0.25.0 torch==2.10.0
    module vision/_C.so libcudart.so.12 libtorch_cuda.so --imports "$STRUCT_GETTER"
    copies toolkit libcudart.so.12
    for path in "" "$T/toolkit"; do
        check 1 LD_LIBRARY_PATH="$path"
        [[ ${lines[2]} == "vision 0.25.0  CUDA 12  broken "*"torch 2.10.0"*"torch 2.11.0 for CUDA 13" ]]
        [[ ${lines[-2]} == "  $PYTHON -m pip install --upgrade 'vision>=0.25.0' 'torch==2.11.0'" ]]
        [[ ${lines[-1]} == "  # or go back to torch==2.10.0" ]]
        omits nvidia-cuda-runtime
    done
}

@test "an extension that takes nothing of CUDA's from its host gets a warning, unless it would refuse" {
    torch 13
    copies toolkit libcudart.so.12
    for name in kernels torchvision; do
        package "$name" 1.0
        module "$name/_C.so" libcudart.so.12 libtorch_cuda.so --imports torch_op
    done
    check 1 LD_LIBRARY_PATH="$T/toolkit" --json
    verdict kernels warning
    verdict torchvision broken
}

@test "an extension that imports what its host lacks is for another release" {
    torch 12
    package audio 2.9.0
    module audio/_audio.so libcudart.so.12 libtorch_cuda.so --imports torch_library_impl
    check 1 --json
    verdict audio broken
    # It pins no release of torch, so an upgrade would take any build.
    json '.fix == ["# install the release of audio that is built for torch 2.8.0, or compile it"]'
}

@test "a library that an absent requirement would bring is advised as that requirement" {
    package pool-cu12 1.0 'libpool-cu12==1.*' numpy
    library elsewhere/libpool.so
    module pool/_pool.abi3.so libcudart.so.12 --needs elsewhere/libpool.so
    copies toolkit libcudart.so.12
    check 1 LD_LIBRARY_PATH="$T/toolkit" --json
    json '.fix == ["'"$PYTHON"' -m pip install '"'libpool-cu12==1.*'"'"]'
}

@test "a Python module in one of NVIDIA's own packages must load" {
    package nvidia-nvcomp-cu12 6.1.0
    library elsewhere/libnvcomp.so.6
    module nvidia/nvcomp/nvcomp_impl.abi3.so --needs elsewhere/libnvcomp.so.6
    check 1 --json
    finds broken missing libnvcomp.so.6
}

@test "a plugin is broken without the libraries that it declares, and fine on a toolkit" {
    plugin
    check 1 --json
    verdict xla-cuda12-plugin broken
    finds broken missing libcublas.so.12
    finds broken missing libcudart.so.12
    copies toolkit libcudart.so.12 libcublas{,Lt}.so.12
    check 0 LD_LIBRARY_PATH="$T/toolkit" --strict
}

@test "a package that works needs no wheel that only an extra lists" {
    package sim 1.20 'nvidia-nvjitlink>=13.5,<14; extra == "tiles"'
    module sim/sim.so --string libcuda.so.1
    module sim/fft.so libcudart.so.13 --string libcufft.so.12
    copies toolkit libcudart.so.13 libcufft.so.12
    check 0 LD_LIBRARY_PATH="$T/toolkit"
}

@test "a compiler that is linked in does not make a package need NVVM" {
    package sim 1.20 'nvidia-'{nvvm,nvjitlink}'>=13.5,<14; extra == "tiles"'
    functions nvvm
    module sim/sim.so "${FUNCTIONS[@]}" --string libcuda.so.1
    check 0
}

@test "a package that opens a library from a wheel that it requires is fine" {
    wheel nvidia-nccl-cu12 2.27.3 nccl libnccl.so.2
    package boost 3.2.0 nvidia-nccl-cu12
    functions nccl
    module boost/libboost.so "${FUNCTIONS[@]}"
    check 0 --strict
}

@test "a bundled cuDNN without its parts is broken, and the shim logs the part" {
    speech
    check 1 --json
    verdict speech broken
    finds broken missing libcudnn_ops_infer.so.8
    kernel_driver 580.65.06
    run --separate-stderr shimmed "$PYTHON" open "$SITE"/speech.libs/libcudnn-* via open libcudnn_ops_infer.so.8
    logs "cudashim: libcudnn_ops_infer.so.8 not found"
}

@test "the shim logs a module's absent library in one line, and not the driver or a probe" {
    package codec 1.0
    module codec/core.so libnppicc.so.13
    module codec/driver.so libcuda.so.1
    kernel_driver 580.65.06
    imports codec/core.so
    [[ ${#stderr_lines[@]} == 1 ]]
    logs "cudashim: libnppicc.so.13 not found"
    imports codec/driver.so
    silent
    try open libcuda.so.1 open libnvidia-ml.so.1 open libcudart.so
    silent
}

@test "cuBLAS from two releases is reported" {
    torch 12
    copies toolkit libcublas{,Lt}.so.12=12.9.1.4
    check 1 LD_LIBRARY_PATH="$T/toolkit" --strict --json
    finds warning siblings libcublasLt.so.12
}

@test "cuDNN from two releases is reported, and from one is not" {
    wheel nvidia-cudnn-cu12 9.10.2.21 cudnn libcudnn{,_graph,_ops}.so.9
    package net 1.0 nvidia-cudnn-cu12
    module net/_C.so libcudnn.so.9 --rpath "\$ORIGIN/../nvidia/cudnn/lib"
    check 0 --strict
    copies system libcudnn{,_graph,_ops}.so.9=9.1.0
    check 1 LD_LIBRARY_PATH="$T/system" --strict --json
    json 'any(.findings[]; .kind == "siblings" and (.name | startswith("libcudnn_")))'
}

@test "one part of cuDNN left over from another release is reported" {
    copies new libcudnn{,_graph,_ops}.so.9=9.10.2
    copies old libcudnn_ops.so.9=9.1.0
    program app --needs "$(stock libcudnn.so.9)"
    check 1 LD_LIBRARY_PATH="$T/old:$T/new" --strict --json app
    json 'any(.findings[]; .kind == "siblings" and .name == "libcudnn_ops.so.9")'
}

@test "two majors of cudart break only a program that demands one" {
    copies toolkit libcudart.so.{12,13}
    opener libeither.so --string libcudart.so.12 --string libcudart.so.13
    opener libone.so --string libcudart.so.12 --string libcudart.so.13 --string "Multiple libcudart libraries found"
    check 0 LD_LIBRARY_PATH="$T/toolkit" --strict libeither.so
    check 1 LD_LIBRARY_PATH="$T/toolkit" --json libone.so
    json '[.findings[].kind] == ["conflict"]'
    rm toolkit/libcudart.so.12
    check 0 LD_LIBRARY_PATH="$T/toolkit" --strict libone.so
}

@test "a library whose functions are named counts, and link provides it" {
    copies "$CUDA" libcublas{,Lt}.so.12
    on_loader_path "$CUDA"
    package learn 2.6.2
    functions cublas
    module learn/libphi.so "${FUNCTIONS[@]}"
    check 1 --strict --json
    finds rescued remap libcublas.so
    shim link links "$SITE/learn"
    check 0 LD_LIBRARY_PATH="$T/links" --strict
}

@test "an old driver or an old GPU is one finding, with the build that fits" {
    torch 13
    package kernels 1.0 torch
    module kernels/_C.so libcublas.so.13
    for case in "575.57.08 0x2330:needs driver 580 or newer, and this is 575.57.08" "580.65.06 0x1db4:Turing"; do
        rm -rf "$ROOT"/{sys,usr/local/lib}
        read -ra machine <<<"${case%%:*}"
        driver "${machine[@]}"
        check 1 --json
        verdict torch broken
        json '[.findings[] | select(.severity != "optional") | .kind] == ["driver"]'
        prints "${case#*:}"
        json '.fix | length == 1 and (.[0] | endswith("whl/cu126"))'
    done
}

@test "--driver judges an image by the fleet's driver, whatever this machine has" {
    kernel_driver 470.57.02 0x102d
    copies toolkit libcudart.so.13
    program app --needs toolkit/libcudart.so.13 --needs "$(stock libcuda.so.1)" --runpath "$T/toolkit"
    check 1 --driver 535 app
    prints "needs driver 580" "535 (assumed)"
    for version in 580 580.65.06; do
        check 0 --strict --driver "$version" app
    done
    for version in 12.8 "" r580 580.x; do
        check 2 --driver "$version" app
        logs "--driver takes"
    done
}

@test "--driver with a branch alone stands for that branch's releases" {
    copies toolkit libcudart.so.11.0
    program app --needs toolkit/libcudart.so.11.0 --runpath "$T/toolkit"
    check 1 --driver 440 app
    check 0 --driver 450 app
}

@test "--driver counts a forward-compatibility driver on the path, unless it is the older" {
    copies toolkit libcudart.so.13
    copies compat libcuda.so.1=580.65.06
    program app --needs toolkit/libcudart.so.13 --needs compat/libcuda.so.1 --runpath "$T/toolkit:$T/compat"
    check 0 LD_LIBRARY_PATH="$T/compat" --driver 535.54.03 app
    check 1 LD_LIBRARY_PATH="$T/compat" --driver 595.45.04 app
    check 0 LD_LIBRARY_PATH="$T/compat" --driver 580 app
}

@test "a name that is broken is not also listed as optional" {
    package kernels 1.0
    module kernels/_C.so libcudart.so.13
    package quant 1.0
    module quant/libquant_cuda130.so libcudart.so.13
    module quant/libquant_cuda128.so libcudart.so.12 libcufft.so.11
    copies toolkit libcudart.so.12 libcufft.so.11
    check 1 LD_LIBRARY_PATH="$T/toolkit"
    prints "libcudart.so.13 is missing"
    omits "optional parts: libcudart.so.13"
}

@test "a stub or a mismatched driver under the unversioned name is broken" {
    driver 570.86.10
    mkdir stubs && cp "$(stock libcuda.so.1)" stubs/libcuda.so
    copies old libcuda.so.1=535.54.03 && mv old/libcuda.so{.1,}
    check 0 --json
    json '.status == "fine"'
    check 1 LD_LIBRARY_PATH="$T/stubs" --json
    finds broken stub libcuda.so
    check 1 LD_LIBRARY_PATH="$T/old" --json
    finds broken driver libcuda.so
    json '.fix | index("unset LD_LIBRARY_PATH")'
}

@test "a container without the driver's video libraries is told which capability to ask for" {
    driver 570.86.10
    program encoder --needs "$(stock libnvcuvid.so.1)"
    check 1 encoder
    omits NVIDIA_DRIVER_CAPABILITIES
    check 1 NVIDIA_DRIVER_CAPABILITIES=compute encoder
    prints NVIDIA_DRIVER_CAPABILITIES=compute,video
    touch "$ROOT/.dockerenv"
    check 1 encoder
    prints NVIDIA_DRIVER_CAPABILITIES=compute,utility,video
    check 1 NVIDIA_DRIVER_CAPABILITIES=all encoder
    omits NVIDIA_DRIVER_CAPABILITIES
}

@test "a container that has only the driver's utilities is told to ask for compute" {
    kernel_driver 570.86.10
    copies mounted libnvidia-ml.so.1=570.86.10
    program app --needs "$(stock libcuda.so.1)"
    check 1 LD_LIBRARY_PATH="$T/mounted" NVIDIA_DRIVER_CAPABILITIES=utility app
    prints NVIDIA_DRIVER_CAPABILITIES=utility,compute
}

@test "on WSL a Linux driver's file is broken, and WSL's own is not" {
    copies "$ROOT/usr/lib/wsl/lib" libcuda.so.1
    copies native libcuda.so.1=570.86.10
    check 0 LD_LIBRARY_PATH=/usr/lib/wsl/lib --json
    json '.status == "fine"'
    check 1 LD_LIBRARY_PATH="$T/native:/usr/lib/wsl/lib"
    prints "cannot work under WSL" "export LD_LIBRARY_PATH=/usr/lib/wsl/lib"
}

@test "a driver that the linker or ldconfig -p would miss is reported, until it is linked" {
    kernel_driver 580.82.07
    copies "$ROOT/usr/local/nvidia/lib64" libcuda.so.1=580.82.07
    check 0 LD_LIBRARY_PATH=/usr/local/nvidia/lib64 --all
    prints -lcuda "ldconfig -p" "run -- COMMAND" "link /usr/local/lib"
    shim LD_LIBRARY_PATH=/usr/local/nvidia/lib64 link /usr/local/lib
    on_loader_path /usr/local/lib
    sandbox ldconfig
    check 0 LD_LIBRARY_PATH=/usr/local/nvidia/lib64 --all
    omits -lcuda "ldconfig -p"
}

@test "a libcuda.so that exists is not called absent" {
    kernel_driver 580.82.07
    copies mounted libcuda.so.1=580.82.07 && ln -s libcuda.so.1 mounted/libcuda.so
    check 0 LD_LIBRARY_PATH="$T/mounted"
    omits absent
}

@test "cudashim is not its own suspect" {
    mkdir own && cp "$CUDASHIM" "$BUILD"/libcudashim*.so own
    check 0 --strict --json own
    json '.findings == [] and .files >= 2'
}

@test "executables with a dot in their names count" {
    program apps/pw.x --needs "$(stock libcudart.so.12)"
    check 1 apps
    prints pw.x
}

@test "a mistake in a rule fails only a strict check" {
    rules <<<$'[libnccl.so*]\ndeni = yes'
    check 0 "$OPENER"
    check 1 --strict "$OPENER"
    logs deni
}

@test "a Python script stands for its interpreter's environment" {
    package kernels 1.0
    module kernels/_C.so libcudart.so.12
    echo "#!$PYTHON" >tool
    echo '#!/usr/bin/env -S python3 -u' >by-env
    echo 'import kernels' >app.py
    check 1 by-env
    check 1 app.py
    venv "$T/other"
    check 0 app.py
    check 1 tool
    prints "kernels 1.0"
}

@test "a shell script stands for the programs that it starts, and is not run" {
    program app/libexec/server --needs "$(stock libcudart.so.12)"
    mkdir app/bin && cp "$OPENER" sh
    # shellcheck disable=SC2016 # For the script.
    for start in '"$(dirname "$0")/../libexec/server"' '"$HERE"/libexec/server' "$T/app/libexec/server" server; do
        printf '#!%s\ntouch %s\nexec %s "$@"\n' "$T/sh" "$T/ran" "$start" >app/bin/start
        check 1 PATH="$T/app/libexec" app/bin/start
        prints libcudart.so.12
    done
    [[ ! -e ran ]]
    printf '#!%s\n# %s\n' "$T/sh" "$T/app/libexec/server" >app/bin/start
    check 0 app/bin/start
    logs "names no program"
}

@test "a shell script's command is found after an assignment or env" {
    program bin/server --needs "$(stock libcudart.so.12)"
    cp "$OPENER" sh
    for start in "CUDA_VISIBLE_DEVICES=0 server" "exec env A=1 server" "cd /; server"; do
        printf '#!%s\n%s\n' "$T/sh" "$start" >start
        check 1 PATH="$T/bin" start
    done
}

@test "a launcher that sets LD_LIBRARY_PATH for its program is not called broken" {
    copies app/lib libcudart.so.12
    program app/server --needs app/lib/libcudart.so.12
    cp "$OPENER" sh
    printf '#!%s\nexport LD_LIBRARY_PATH=%s\nexec %s\n' "$T/sh" "$T/app/lib" "$T/app/server" >app/start
    check 0 app/start
}

@test "a module for an add-on that cannot be fetched is optional while the main one is mended" {
    package infer 1.0
    module infer/cuda.so libcudart.so.12
    module infer/tensorrt.so libcudart.so.12 libnvinfer.so.10
    check 1 --json
    finds broken missing libcudart.so.12
    finds optional missing libnvinfer.so.10
}

@test "what a large module opens by name is seen" {
    package kernels 1.0
    functions cufft
    module kernels/_C.so "${FUNCTIONS[@]}" --string libcufft.so.11
    truncate -s 50M "$SITE/kernels/_C.so"
    check 1 --json
    finds broken missing libcufft.so.11
}
