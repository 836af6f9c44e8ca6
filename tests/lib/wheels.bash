# shellcheck shell=bash disable=SC2034,SC2154 # Variables for the tests, and from bats's `run`.
# Stand-in Python environments and packages, and checks of what `cudashim check` says of them.

# shellcheck source=tests/lib/standin.bash
source "$(dirname "${BASH_SOURCE[0]}")/standin.bash"

# Two of PyTorch's functions: one returns a struct of CUDA's, the other a handle of cuBLAS's.
STRUCT_GETTER=_ZN2at4cuda26getCurrentDevicePropertiesEv
HANDLE_GETTER=_ZN2at4cuda24getCurrentCUDABlasHandleEv

# stock SONAME: prints the path of a stand-in that all tests share. Link to it or copy it.
stock() {
    local path=$BATS_RUN_TMPDIR/stock/$1 options=(--soname "$1" --label "$1")
    if [[ ! -e $path ]]; then
        case $1 in
        libcublas.so.1[1-9]) options+=(--needs "$(stock "${1/.so/Lt.so}")" --runpath "\$ORIGIN") ;;
        libcudnn.so.*) options+=(--runpath "\$ORIGIN") ;;
        libcuda.so.1 | libnccl.so.2) options+=(--version none) ;;
        libtorch_cuda.so) options+=(--version none --exports "torch_op,$STRUCT_GETTER,$HANDLE_GETTER") ;;
        esac
        library "$path.$$" "${options[@]}" && mv "$path.$$" "$path"
    fi
    echo "$path"
}

# copies DIR SONAME[=VERSION]...: with a VERSION, the soname is a link to a file of that version.
copies() {
    local name soname file
    mkdir -p "$1"
    for name in "${@:2}"; do
        soname=${name%=*} file=$name
        [[ $name != *=* ]] || file=${name%%.so*}.so.${name#*=}
        cp --remove-destination "$(stock "$soname")" "$1/$file"
        [[ $file == "$soname" ]] || ln -sf "$file" "$1/$soname"
    done
}

# driver VERSION [PCI_DEVICE_ID...]: a whole driver, in $DRIVER, which the loader and linker search.
driver() {
    DRIVER=$ROOT/usr/local/lib
    kernel_driver "$@"
    copies "$DRIVER" "libcuda.so.1=$1"
    ln -s libcuda.so.1 "$DRIVER/libcuda.so"
    on_loader_path "$DRIVER"
}

# Environments. Each sets $SITE, $PYTHON (which is $OPENER), and $ACTIVE to the variable that
# activates it.

interpreter_in() {
    SITE=$1/lib/python3.12/site-packages PYTHON=$1/bin/python3
    mkdir -p "$SITE" "$1/bin"
    cp "$OPENER" "$PYTHON"
}

# venv [DIR]
# shellcheck disable=SC2120
venv() {
    VENV=${1:-$T/venv} ACTIVE=VIRTUAL_ENV=${1:-$T/venv}
    interpreter_in "$VENV"
    touch "$VENV/bin/pip"
    echo "include-system-site-packages = false" >"$VENV/pyvenv.cfg"
}

conda_env() {
    CONDA_ENV=$T/env ACTIVE=CONDA_PREFIX=$T/env
    interpreter_in "$CONDA_ENV"
    mkdir "$CONDA_ENV/conda-meta"
}

# Packages

# package NAME VERSION [REQUIREMENT...]: begins a package in $SITE, and sets $INFO to its dist-info.
package() {
    INFO=$SITE/${1//-/_}-$2.dist-info
    mkdir -p "$INFO"
    printf 'Metadata-Version: 2.1\nName: %s\nVersion: %s\n' "$1" "$2" >"$INFO/METADATA"
    (($# < 3)) || printf 'Requires-Dist: %s\n' "${@:3}" >>"$INFO/METADATA"
    echo "${INFO##*/}/RECORD,," >"$INFO/RECORD"
}

# owns PATH...: records files below $SITE as that package's.
owns() {
    (cd "$SITE" && stat -Lc '%n,sha256=x,%s' "$@") >>"$INFO/RECORD"
}

# module PATH [SONAME...] [OPTION VALUE]...
# Adds to that package a library that links the sonames. With a --string it also calls dlopen.
module() {
    local path=$1 build=library links=()
    shift
    while [[ ${1:-} == lib* ]]; do
        links+=(--needs "$(stock "$1")")
        shift
    done
    [[ " $* " != *" --string "* ]] || build=opener
    "$build" "$SITE/$path" "${links[@]}" "$@" && owns "$path"
}

# functions PREFIX: sets $FUNCTIONS to options that put many such functions' names among the strings.
functions() {
    local verb
    FUNCTIONS=()
    for verb in Create Destroy GetVersion GetProperty SetStream GetStream; do
        FUNCTIONS+=(--string "$1$verb")
    done
}

# wheel NAME VERSION DIR SONAME...: one of NVIDIA's, whose libraries are in nvidia/DIR/lib.
wheel() {
    local dir=nvidia/$3/lib names=("${@:4}")
    package "$1" "$2"
    copies "$SITE/$dir" "${names[@]}"
    owns "${names[@]/#/$dir/}"
}

# torch 12|13: PyTorch 2.8.0 or 2.11.0, which pins its wheels and finds them by RPATH.
torch() {
    local dir dirs="" built=$BATS_RUN_TMPDIR/stock/torch-$1
    if (($1 == 12)); then
        wheel nvidia-cuda-runtime-cu12 12.8.90 cuda_runtime libcudart.so.12
        wheel nvidia-cublas-cu12 12.8.4.1 cublas libcublas{,Lt}.so.12
        wheel nvidia-nccl-cu12 2.27.3 nccl libnccl.so.2
        package torch 2.8.0 nvidia-{cuda-runtime-cu12==12.8.90,cublas-cu12==12.8.4.1,nccl-cu12==2.27.3}
    else
        wheel nvidia-cuda-runtime 13.0.96 cu13 libcudart.so.13
        wheel nvidia-cublas 13.1.0.3 cu13 libcublas{,Lt}.so.13
        wheel nvidia-nccl-cu13 2.29.7 nccl libnccl.so.2
        package torch 2.11.0 nvidia-{cuda-runtime==13.0.96,cublas==13.1.0.3,nccl-cu13==2.29.7}
    fi
    if [[ ! -e $built ]]; then
        for dir in cuda_runtime cublas nccl cu13; do
            dirs+="\$ORIGIN/../../nvidia/$dir/lib:"
        done
        library "$built.$$" --soname libtorch_cuda.so --label torch --version none --rpath "$dirs\$ORIGIN" \
            --exports "torch_op,$STRUCT_GETTER,$HANDLE_GETTER" --needs "$(stock "libcudart.so.$1")" \
            --needs "$(stock "libcublas.so.$1")" --needs "$(stock libnccl.so.2)"
        mv "$built.$$" "$built"
    fi
    install -D "$built" "$SITE/torch/lib/libtorch_cuda.so"
    owns torch/lib/libtorch_cuda.so
}

# conda_package NAME VERSION DEPENDENCY [PATH...]: records files below $CONDA_ENV as a package's.
conda_package() {
    local files
    printf -v files '"%s",\n' "${@:4}"
    printf '{\n"depends": ["%s"],\n"files": [%s],\n"name": "%s"\n}\n' "$3" "${files%,*}" "$1" \
        >"$CONDA_ENV/conda-meta/$1-$2-h0_0.json"
}

# Checks

# check STATUS [NAME=VALUE...] [ARGUMENT...]: runs `cudashim check` in the active environment.
check() {
    local expected=$1 variables=(${ACTIVE:+"$ACTIVE"})
    shift
    while [[ ${1:-} == [A-Z]*=* ]]; do
        variables+=("$1")
        shift
    done
    shim "${variables[@]}" check "$@"
    ((status == expected))
}

# would_fetch REQUIREMENT...: `cudashim fix` would fetch these and no others, in any order.
would_fetch() {
    shim ${ACTIVE:+"$ACTIVE"} fix --dry-run --json
    diff <(jq -r '.wheels[].requirement' <<<"$output" | sort) <( (($#)) && printf '%s\n' "$@" | sort)
}

# json EXPRESSION: the last output is JSON in which the jq expression is true.
json() {
    jq -e "$1" <<<"$output"
}

# verdict PACKAGE STATUS: in the last `check --json`.
verdict() {
    json "[.packages[] | select(.name == \"$1\") | .status] == [\"$2\"]"
}

# finds SEVERITY KIND NAME: the last `check --json` has that finding.
finds() {
    json "any(.findings[]; [.severity, .kind, .name] == [\"$1\", \"$2\", \"$3\"])"
}

# omits TEXT...: none occurs in what the last run printed or logged.
omits() {
    local text
    for text; do
        [[ $output$stderr != *"$text"* ]] || { echo "unwanted: $text" && return 1; }
    done
}

# imports [NAME=VALUE...] PATH...: the interpreter opens each, below $SITE, under the shim.
imports() {
    local word variables=() words=()
    for word; do
        if [[ $word == [A-Z]*=* ]]; then variables+=("$word"); else words+=(open "$SITE/$word"); fi
    done
    run --separate-stderr shimmed "${variables[@]}" "$PYTHON" "${words[@]}"
    printf 'status %s\n%s\n%s\n' "$status" "$output" "$stderr"
}
