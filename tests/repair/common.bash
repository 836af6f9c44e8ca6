# shellcheck shell=bash disable=SC2034,SC2154 # Variables for the tests, and from bats's `run`.
# The real pip, uv and Python repair a machine that has no network, from an index of stand-in wheels.
# The user is root, and the command is installed in /opt/cudashim.

# shellcheck source=tests/lib/standin.bash
source "$BATS_TEST_DIRNAME/../lib/standin.bash"
# shellcheck source=tests/lib/packages.bash
source "$BATS_TEST_DIRNAME/../lib/packages.bash"

FIXTURES=$BATS_TEST_DIRNAME/fixtures
MADE=$BATS_RUN_TMPDIR/wheels
SHARED=/usr/local/lib/cudashim
CUDART=nvidia-cuda-runtime-cu12
CUDASHIM=/opt/cudashim/cudashim

setup() {
    standin_setup
    [[ -d $MADE ]] || make_index
    mkdir -p "$ROOT/opt/cudashim"
    cp "$BUILD"/{cudashim,libcudashim*.so} "$ROOT/opt/cudashim"
    cp -R "$MADE/index" "$ROOT/opt"
    kernel_driver 595.45.04
    library "$ROOT/usr/local/lib/libcuda.so.1" --version none
    on_loader_path /usr/local/lib
    become 0
    VARIABLES=(PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 {PIP,UV}_FIND_LINKS=/opt/index UV_OFFLINE=1
        PYTHONDONTWRITEBYTECODE=1 PATH=/opt/cudashim:/usr/local/bin:/usr/bin)
}

# become UID: the files stay this user's own. This machine's Python cannot be written to.
become() {
    local dir
    SANDBOX_ARGS=(--unshare-net)
    for dir in /usr/lib/python3*; do
        SANDBOX_ARGS+=(--ro-bind "$dir" "$dir")
    done
    (($1 == EUID)) || SANDBOX_ARGS+=(--unshare-user --uid "$1")
}

# needs_other_user: sets $OTHER to a launcher for a user who owns nothing.
needs_other_user() {
    SANDBOX_ARGS+=(--chmod 0755 /usr)
    OTHER=(HOME=/nonexistent setpriv --reuid 4242 --regid 4242 --clear-groups env -C /)
    sandbox "${OTHER[@]}" true || skip "needs root, to become another user"
}

# Packages

# describe TREE NAME VERSION [REQUIREMENT...]: makes the files in TREE a package.
describe() {
    local info=${2//-/_}-$3.dist-info requirement
    mkdir -p "$1/$info"
    {
        printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$2" "$3"
        for requirement in "${@:4}"; do
            echo "Requires-Dist: $requirement"
        done
    } >"$1/$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$1/$info/WHEEL"
    find "$1" -type f -printf '%P,,%s\n' >"$T/record"
    echo "$info/RECORD,," | cat "$T/record" - >"$1/$info/RECORD"
}

# publish TREE NAME VERSION INDEX
publish() {
    describe "$1" "$2" "$3"
    (cd "$1" && "$PYTHON" -S -m zipfile -c "$4/${2//-/_}-$3-py3-none-any.whl" ./*)
}

# wheel NAME VERSION DIR FILE[:EXPORTS]...: each function of its libraries returns NAME-VERSION.
wheel() {
    local tree=$MADE.new/$1-$2 file
    for file in "${@:4}"; do
        file+=:
        IFS=: read -r file exports _ <<<"$file"
        library "$tree/nvidia/$3/lib/$file" --label "$1-$2" --exports "$exports"
    done
    publish "$tree" "$1" "$2" "$MADE.new/index"
}

make_index() {
    mkdir -p "$MADE.new/index"
    wheel "$CUDART" 12.8.90 cuda_runtime libcudart.so.12:cudaGetDeviceProperties_v2
    wheel "$CUDART" 12.9.79 cuda_runtime libcudart.so.12:cudaGetDeviceProperties_v2
    wheel nvidia-cuda-runtime 13.0.96 cu13 libcudart.so.13
    wheel nvidia-cublas-cu12 12.8.4.1 cublas libcublas.so.12
    wheel nvidia-cublas 13.1.0.3 cu13 libcublas.so.13
    wheel nvidia-cudnn-cu12 8.9.7.29 cudnn libcudnn{,_ops_infer,_cnn_infer}.so.8
    wheel nvidia-cudnn-cu12 9.10.2.21 cudnn libcudnn{,_graph}.so.9
    wheel nvidia-cudnn-cu12 9.14.0.64 cudnn libcudnn{,_graph}.so.9
    wheel nvidia-nccl-cu12 2.29.3 nccl libnccl.so.2
    wheel nvidia-nccl-cu13 2.29.7 nccl libnccl.so.2:ncclCommResume
    wheel nvidia-nccl-cu13 2.32.7 nccl libnccl.so.2:ncclCommResume
    wheel nvidia-cuda-nvrtc-cu12 12.1.105 cuda_nvrtc libnvrtc.so.12 libnvrtc-builtins.so.12.1
    wheel nvidia-cuda-nvrtc-cu12 12.8.93 cuda_nvrtc libnvrtc.so.12 libnvrtc-builtins.so.12.8
    wheel nvidia-cuda-nvrtc 13.0.88 cu13 libnvrtc.so.13 libnvrtc-builtins.so.13.0
    mv "$MADE.new" "$MADE"
}

# file_of NAME-VERSION SONAME
file_of() {
    echo "$MADE/$1"/nvidia/*/lib/"$2"
}

# installed NAME-VERSION...: as pip would have left them.
installed() {
    local release
    for release; do
        cp -RT "$MADE/$release" "$ROOT$SITE"
    done
}

# package NAME [--requires REQUIREMENT]... [OPTION VALUE]...
# Installs a package whose import loads a library built with those options.
package() {
    local name=$1 requires=() file=${FILE:-_native.so}
    shift
    while [[ $1 == --requires ]]; do
        requires+=("$2")
        shift 2
    done
    library "tree-$name/$name/$file" "$@"
    printf 'import ctypes\nnative = ctypes.CDLL(__path__[0] + "/%s")\n' "$file" >"tree-$name/$name/__init__.py"
    describe "tree-$name" "$name" "${VERSION:-1.0}" "${requires[@]}"
    cp -RT "tree-$name" "$ROOT$SITE"
}

# torch RELEASE:SONAME[:IMPORT]...: PyTorch, which pins those wheels and finds them by its RPATH.
torch() {
    local need release soname import requires=() options=()
    for need; do
        IFS=: read -r release soname import <<<"$need"
        installed "$release"
        requires+=(--requires "${release%-*}==${release##*-}")
        options+=(--needs "$(file_of "$release" "$soname")" --imports "$import")
    done
    FILE=lib/libtorch_cuda.so VERSION=2.11.0 package torch "${requires[@]}" "${options[@]}" \
        --exports _ZN2at4cuda26getCurrentDevicePropertiesEv \
        --rpath "$(printf '%s' "\$ORIGIN/../../nvidia/"{cu13,cuda_runtime,cudnn,nccl}/lib:)\$ORIGIN"
}

# The package `infer` is for CUDA 12. Beside CUDA 13 it lacks cudart, and cuBLAS 13 will do.
infer() {
    installed nvidia-cuda-runtime-13.0.96 nvidia-cublas-13.1.0.3
    package infer "$@" --needs "$(file_of "$CUDART-12.8.90" libcudart.so.12)" \
        --needs "$(file_of nvidia-cublas-cu12-12.8.4.1 libcublas.so.12)" \
        --imports cudaGetDeviceProperties_v2,cublasCreate_v2
}

# needs_cudart PACKAGE [OPTION...]: it needs only cudart 12, for which nothing can stand.
needs_cudart() {
    package "$@" --needs "$(file_of "$CUDART-12.8.90" libcudart.so.12)" --imports cudaGetDeviceProperties_v2
}

# gets RELEASE MODULE [LAUNCHER...]: the module's cudart is from that wheel.
gets() {
    exits 0 "${@:3}" python3 -c "import $2; print(open('/proc/self/maps').read())"
    [[ $(grep -o '/.*/libcudart.so.12$' <<<"$output" | sort -u) == *"/$1-$(uname -m)/"* ]]
}

# Environments. Each sets $SITE, and is activated.

# bare_venv [DIR [PYTHON]]
bare_venv() {
    VENV=${1:-/opt/venv}
    "${2:-$PYTHON}" -m venv --without-pip "$ROOT$VENV"
    SITE=$(echo "$ROOT$VENV"/lib/python*/site-packages) && SITE=${SITE#"$ROOT"}
    VARIABLES+=(VIRTUAL_ENV="$VENV" PATH="$VENV/bin:/opt/cudashim:/usr/local/bin:/usr/bin")
}

# pip_venv [DIR [PYTHON]]
pip_venv() {
    bare_venv "$@"
    ln -s "$("${2:-$PYTHON}" -Bc 'import pip; print(pip.__path__[0])')" "$ROOT$SITE/pip"
    # shellcheck disable=SC2016 # For the script.
    printf '#!/bin/sh\nexec "${0%%/*}/python" -m pip "$@"\n' | install /dev/stdin "$ROOT$VENV/bin/pip"
}

uv_venv() {
    local uv
    uv=$(package_dir uv)/bin/uv
    install -D /dev/null "$ROOT/usr/local/bin/uv"
    SANDBOX_ARGS+=(--ro-bind "$uv" /usr/local/bin/uv)
    bare_venv
    rm -r "$ROOT$VENV"
    on uv venv --quiet --python "$PYTHON" "$VENV"
}

# A copy of the interpreter, which borrows the original's standard library.
conda_env() {
    local name prefix=/opt/conda/envs/app
    name=$(basename "$(realpath "$PYTHON")")
    SITE=$prefix/lib/$name/site-packages
    mkdir -p "$ROOT$prefix"/{bin,conda-meta} "$ROOT$SITE"
    cp "$PYTHON" "$ROOT$prefix/bin/$name"
    ln -s "$name" "$ROOT$prefix/bin/python3"
    ln -s "/usr/lib/$name"/* "$ROOT$prefix/lib/$name"
    ln -s /usr/lib/python3/dist-packages/pip "$ROOT$SITE"
    # Debian's interpreter has its own name for the directory.
    ln -s site-packages "$ROOT${SITE%/*}/dist-packages"
    VARIABLES+=(CONDA_PREFIX="$prefix" PATH="$prefix/bin:/opt/cudashim:/usr/bin")
}

system_python() {
    SITE=/usr/local/lib/$(basename "$(realpath "$PYTHON")")/dist-packages
    mkdir -p "$ROOT$SITE"
}

# Running

# on [NAME=VALUE...] CMD...
on() {
    sandbox "${VARIABLES[@]}" "$@" </dev/null
}

# exits STATUS [NAME=VALUE...] CMD...: sets $output and $stderr.
exits() {
    run --separate-stderr on "${@:2}"
    printf '$ %s\n%s\n%s\n' "${*:2}" "$output" "$stderr"
    ((status == $1))
}

# imports MODULES [NAME=VALUE...] [LAUNCHER...]
imports() {
    exits 0 "${@:2}" python3 -c "import $1"
}

fails_to_import() {
    exits 1 "${@:2}" python3 -c "import $1"
    logs OSError
}

# Every installed file, apart from cudashim's own.
contents() {
    find "$ROOT$SITE" -type f ! -name cudashim.pth ! -path '*/_cudashim/*' -exec cksum {} + | sort
}

# fixes MODULES [OPTION...]: afterwards plain Python imports them, and no installed file has changed.
fixes() {
    local before
    before=$(contents)
    fails_to_import "$1"
    exits 0 cudashim fix --yes "${@:2}"
    imports "$1"
    exits 0 cudashim check
    diff <(echo "$before") <(contents)
}

# stores [RELEASE...]: the stores hold those, and nothing else.
stores() {
    local dirs=({"$ROOT$SITE/_cudashim","$ROOT$SHARED","$T"/home/.local/share/cudashim}/wheels/{*,.[!.]*}) dir held=()
    for dir in "${dirs[@]}"; do
        [[ ! -e $dir && ! -L $dir ]] || held+=("$(basename "$dir"/*.dist-info .dist-info | tr _ -)")
    done
    [[ ${held[*]} == "$*" ]] || { echo "the stores hold: ${held[*]}" && return 1; }
}

# follow_advice: runs the commands that check prints.
follow_advice() {
    local commands
    commands=$(on cudashim check --json | jq -er '.fix[]')
    exits 0 sh -c "$commands"
}
