#!/usr/bin/env bats
# Where libraries are looked for, and in what order.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"

setup() {
    standin_setup
}

# found_in DIR [NAME=VALUE...]: a copy that is only in DIR is rescued. $NAME is its soname.
found_in() {
    local name=${NAME:-libcublas.so.12} dir=$1
    [[ -e $T/$name ]] || library "$T/$name"
    [[ $dir == "$T"/* ]] || dir=$ROOT$dir
    mkdir -p "$dir" && cp "$T/$name" "$dir"
    try "${@:2}" open "$name"
    loads "$name" "$1/$name"
    rm "$dir/$name"
}

# An interpreter under a base prefix, and a virtual environment made from it.
interpreter() {
    mkdir -p base/bin venv/bin
    cp "$OPENER" base/bin/python3.12
    ln -s "$T/base/bin/python3.12" venv/bin/python
    printf 'home = %s\ninclude-system-site-packages = %s\n' "$T/base/bin" "${1:-false}" >venv/pyvenv.cfg
    OPENER=$T/venv/bin/python
    WHEEL=lib/python3.12/site-packages/nvidia/cublas/lib
}

@test "toolkits and SDKs" {
    arch=$("${COMPILER[@]}" -dumpmachine) && arch=${arch%%-*}
    hpc=/opt/nvidia/hpc_sdk/Linux_$arch/24.7
    for dir in /usr/local/cuda/lib64 /usr/local/cuda-12.4/lib /opt/cuda/targets/sbsa-linux/lib \
        /opt/cuda/extras/CUPTI/lib64 "$hpc"/cuda/12.5/lib64 "$hpc"/math_libs/lib64 \
        "$hpc"/math_libs/12.5/targets/x86_64-linux/lib "$hpc"/comm_libs/12.5/nccl/lib \
        /opt/TensorRT-10.1/lib /usr/local/TensorRT-8/lib; do
        found_in "$dir"
    done
    found_in "$T/kit/lib64" CUDA_HOME="$T/kit"
    found_in "$T/kit/lib" CUDA_PATH="$T/kit"
    found_in "$T/site/cuda-12/lib64" CUDASHIM_SEARCH="/nowhere:$T/site/cuda-*/lib64"
}

@test "the driver's places" {
    triplet=$("${COMPILER[@]}" -dumpmachine) && triplet=${triplet%%-*}-linux-gnu
    for dir in /usr/lib64-nvidia /usr/local/nvidia/lib{,64} /.singularity.d/libs /run/opengl-driver/lib; do
        NAME=libcuda.so.1 found_in "$dir"
    done
    library "$T/libcuda.so.1"
    for dir in /usr/lib/wsl/lib "/usr/lib/$triplet"/{tegra,nvidia/current}; do
        mkdir -p "$ROOT$dir" && cp libcuda.so.1 "$ROOT$dir"
        UNPREDICTABLE=1 try open libcuda.so.1
        loads libcuda.so.1 "$dir/libcuda.so.1"
        rm -r "$ROOT/usr/lib"
    done
}

@test "a virtual environment that was never activated" {
    interpreter
    local UNPREDICTABLE=1
    found_in "$T/venv/$WHEEL"
    found_in "$T/venv/lib/python3.12/site-packages/nvidia/cu13/lib"
    found_in "$T/venv/lib/python3.12/site-packages/torch/lib"
    library "venv/$WHEEL/libcublas.so.12"
    OPENER=venv/bin/python try open libcublas.so.12
    loads libcublas.so.12 "$T/venv/$WHEEL/libcublas.so.12"
}

@test "the base and the user's packages, only where the environment sees them" {
    interpreter true
    local UNPREDICTABLE=1
    found_in "$T/base/$WHEEL"
    found_in "$T/base/local/lib/python3.12/dist-packages/nvidia/cublas/lib"
    found_in "$T/home/.local/$WHEEL"
    printf "home = %s\ninclude-system-site-packages = false\n" "$T/base/bin" >venv/pyvenv.cfg
    library "base/$WHEEL/libcublas.so.12"
    try open libcublas.so.12
    refuses libcublas.so.12
}

@test "PYTHONPATH, VIRTUAL_ENV, conda and the user's own prefix" {
    found_in "$T/target/nvidia/cublas/lib" PYTHONPATH="$T/target"
    found_in "$T/v/lib/python3.9/site-packages/nvidia/cublas/lib" VIRTUAL_ENV="$T/v"
    found_in "$T/home/.local/share/cudashim/local/lib/python3.11/dist-packages/nvidia/cublas/lib"
    found_in "$T/conda/targets/x86_64-linux/lib" CONDA_PREFIX="$T/conda"
    mkdir -p conda/{bin,conda-meta} && cp "$OPENER" conda/bin
    OPENER=$T/conda/bin/opener found_in "$T/conda/lib"
}

@test "nearest first" {
    site=$T/env/lib/python3.12/site-packages
    opener "$site/pkg/libcaller.so"
    dirs=("$T/search" "$site/pkg" "$site/nvidia/cufft/lib" "$T/conda/lib" "$T/path" "$T/kit/lib64" "$CUDA")
    for dir in "${dirs[@]}"; do
        library "$dir/libcufft.so.11.2" --soname libcufft.so.11
    done
    for dir in "${dirs[@]}"; do
        try CUDASHIM_SEARCH="$T/search" CONDA_PREFIX="$T/conda" LD_LIBRARY_PATH="$T/path" CUDA_HOME="$T/kit" \
            open "$site/pkg/libcaller.so" via open libcufft.so.11
        loads libcufft.so.11 "${dir#"$ROOT"}/libcufft.so.11.2"
        rm "$dir/libcufft.so.11.2"
    done
}

@test "among equals, the program's generation and then the newest minor" {
    for minor in 2 10 9; do
        library "$ROOT/usr/local/cuda-12.$minor/lib64/libcufft.so.11.$minor.0" --soname libcufft.so.11
    done
    try open libcufft.so.11
    loads libcufft.so.11 /usr/local/cuda-12.10/lib64/libcufft.so.11.10.0

    for n in 12 13; do
        library "$ROOT/opt/cuda-$n/lib/libnvJitLink.so.$n"
        library "$ROOT/opt/cuda-$n/lib/libcusparse.so.12.$n" --soname libcusparse.so.12 \
            --needs "$ROOT/opt/cuda-$n/lib/libnvJitLink.so.$n" --runpath "\$ORIGIN"
    done
    library lib/libcudart.so.12
    opener app --needs lib/libcudart.so.12 --runpath "$T/lib"
    OPENER=$T/app try open libcusparse.so.12
    loads libcusparse.so.12 /opt/cuda-12/lib/libcusparse.so.12.12
}

@test "the loader's cache leads to a newer major" {
    library cached/libcublas.so.13
    mkdir -p "$ROOT/etc" && echo "$T/cached" >"$ROOT/etc/ld.so.conf"
    sandbox ldconfig -X
    sandbox "$OPENER" open libcublas.so.13 || skip "this ldconfig does not index libraries of this architecture"
    try open libcublas.so.12
    loads libcublas.so.12 "$T/cached/libcublas.so.13"
}

@test "a system directory is read if it has changed since the cache was written" {
    sandbox ldconfig -X
    dir=$(sandbox LD_TRACE_LOADED_OBJECTS=1 "$OPENER" | sed -n 's|.* => \(/usr\)\?\(.*\)/libc\.so.*|\2|p')
    library "$ROOT/usr$dir/libcufft.so.11.2" --soname libcufft.so.11
    UNPREDICTABLE=1 try open libcufft.so.11
    prints "$dir/libcufft.so.11.2"
}

@test "the working directory is never searched" {
    library libcufft.so.11.2 --soname libcufft.so.11
    library nvidia/cufft/lib/libcufft.so.11
    library lib/libcufft.so.11
    try LD_LIBRARY_PATH=: PYTHONPATH=.: CUDA_HOME=. CONDA_PREFIX=. CUDASHIM_SEARCH=. open libcufft.so.11
    refuses libcufft.so.11
}

@test "a world-writable place is skipped unless the user names it" {
    library "$CUDA/libcufft.so.11"
    for path in "$CUDA/libcufft.so.11" "$CUDA" "$CUDA/.."; do
        chmod o+w "$path"
        try open libcufft.so.11
        refuses libcufft.so.11
        logs "any user can write"
        try CUDA_HOME=/usr/local/cuda open libcufft.so.11
        loads libcufft.so.11 /usr/local/cuda/lib64/libcufft.so.11
        chmod o-w "$path"
    done
}

@test "what others put beside a program in a directory like /tmp is not its environment" {
    mkdir -p shared/{mine,conda-meta} && chmod 1777 shared
    library shared/lib/libcublas.so.12
    library shared/libcublas.so.12
    library shared/libcublasLt.so.12
    cp "$OPENER" shared/mine
    OPENER=$T/shared/mine/opener try open "$T/shared/libcublasLt.so.12" open libcublas.so.12
    refuses libcublas.so.12
}

@test "root can use an environment that another user owns" {
    ((EUID == 0)) || skip "needs root, to give files away"
    interpreter
    library "venv/$WHEEL/libcublas.so.12"
    chown -R 4242 venv 2>/dev/null || skip "cannot give files away here"
    UNPREDICTABLE=1 try open libcublas.so.12
    loads libcublas.so.12 "$T/venv/$WHEEL/libcublas.so.12"
}

@test "the roots that Spack, EasyBuild, CMake and NVIDIA's archives name" {
    for variable in CUDA_ROOT CUDAToolkit_ROOT CUDA_TOOLKIT_ROOT_DIR EBROOTCUDA; do
        found_in "$T/kit/lib64" "$variable=$T/kit"
    done
    NAME=libcudnn_graph.so.9 found_in "$T/kit/lib" CUDNN_ROOT="$T/kit"
    NAME=libcutensor.so.2 found_in "$T/kit/lib/12" CUTENSOR_ROOT="$T/kit"
    NAME=libnccl.so.2 found_in "$T/kit/build/lib" NCCL_HOME="$T/kit"
}

@test "the driver mounts of the GPU Operator, Flatpak and Shifter" {
    triplet=$("${COMPILER[@]}" -dumpmachine) && triplet=${triplet%%-*}-linux-gnu
    for dir in /run/nvidia/driver/usr/{lib64,"lib/$triplet"} /opt/udiImage/modules/gpu/lib64; do
        NAME=libcuda.so.1 found_in "$dir"
    done
    UNPREDICTABLE=1 NAME=libcuda.so.1 found_in "/usr/lib/$triplet/GL/nvidia-595-45-04/lib"
}

@test "beside a loaded library" {
    library kit/libcurand.so.10
    library app/libplugin.so
    library kit/libcufft.so.11
    library app/libnccl.so.2
    try open "$T/kit/libcurand.so.10" open "$T/app/libplugin.so" open libcufft.so.11 open libnccl.so.2
    loads libcufft.so.11 "$T/kit/libcufft.so.11"
    loads libnccl.so.2 "$T/app/libnccl.so.2"
}

@test "the toolkit of the loader's cudart, and of the nvcc on the path" {
    library kit/targets/x86_64-linux/lib/libcudart.so.12
    ln -s targets/x86_64-linux/lib kit/lib64
    NAME=libnvvm.so.4 found_in "$T/kit/nvvm/lib64" LD_LIBRARY_PATH="$T/kit/lib64"
    NAME=libcupti.so.12 found_in "$T/kit/extras/CUPTI/lib64" LD_LIBRARY_PATH="$T/kit/targets/x86_64-linux/lib"
    install -D /dev/null other/bin/nvcc
    mkdir bin && ln -s "$T/other/bin/nvcc" bin
    found_in "$T/other/lib64" PATH="$T/other/bin:/usr/bin"
    found_in "$T/other/lib64" PATH="$T/bin:/usr/bin"
}

@test "what one of NVIDIA's libraries opens is found beside it, whatever its name" {
    opener kit/libcudnn.so.9
    library kit/libcudnn_graph.so.9
    opener kit/libother.so.1
    for name in libcudnn_future.so.9 libnvfuture.so.1 libnvplugin.so; do
        library "kit/$name"
        try open "$T/kit/libcudnn.so.9" via open "$name"
        loads "$name" "$T/kit/$name"
    done
    try open "$T/kit/libother.so.1" via open libnvplugin.so
    refuses libnvplugin.so
    library kit/libnvbare.so.3
    try open "$T/kit/libcudnn.so.9" via open libnvbare.so
    loads libnvbare.so "$T/kit/libnvbare.so.3"
}

@test "the wheel directory of a future generation" {
    NAME=libcublas.so.14 found_in "$T/site/nvidia/cu14/lib" PYTHONPATH="$T/site"
    NAME=libnccl.so.2 found_in "$T/site/nvidia/cu14/lib" PYTHONPATH="$T/site"
}

@test "fallback comes after the environment and the selected toolkit, and before the usual places" {
    rules <<<"[cudashim]
fallback = $T/apps/*/lib64"
    dirs=("$T/site/nvidia/cufft/lib" "$T/kit/lib64" "$T/apps/12.0/lib64" "$CUDA")
    for dir in "${dirs[@]}"; do
        library "$dir/libcufft.so.11"
    done
    for dir in "${dirs[@]}"; do
        try PYTHONPATH="$T/site" CUDA_HOME="$T/kit" open libcufft.so.11
        loads libcufft.so.11 "${dir#"$ROOT"}/libcufft.so.11"
        rm "$dir/libcufft.so.11"
    done
    found_in "$T/more" CUDASHIM_FALLBACK="$T/more"
}

@test "both stores, and what pip's --prefix put into the user's" {
    store=$T/home/.local/share/cudashim
    found_in /usr/local/lib/cudashim/wheels/nvidia-cublas-cu12/nvidia/cublas/lib
    found_in "$store/wheels/nvidia-cublas-cu12/nvidia/cublas/lib"
    found_in "$store/lib/python3.12/site-packages/nvidia/cublas/lib"
    library "$store/wheels/.work/nvidia/cublas/lib/libcublas.so.12"
    try open libcublas.so.12
    refuses libcublas.so.12
}

@test "the store in another user's home is not searched" {
    ((EUID == 0)) || skip "needs root, to give files away"
    store=home/.local/share/cudashim
    library "$store/wheels/nvidia-cublas-cu12/nvidia/cublas/lib/libcublas.so.12"
    chown -R 4242 home 2>/dev/null || skip "cannot give files away here"
    try open libcublas.so.12
    refuses libcublas.so.12
}
