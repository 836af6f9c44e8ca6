# shellcheck shell=bash disable=SC2034 # Variables for the tests.
# Whole tasks of a user, with real installers, launchers and image builds. They are slow and
# download several gigabytes each time, so CI leaves them out.

load ../real/common
load ../programs/reach

# How this machine reaches its package index, as NAME=VALUE.
NETWORK=()
for name in {PIP,UV}_{,EXTRA_}INDEX_URL PIP_{CERT,DEFAULT_TIMEOUT,PROXY,TRUSTED_HOST} \
    UV_{DEFAULT_INDEX,NATIVE_TLS} SSL_CERT_{FILE,DIR} REQUESTS_CA_BUNDLE \
    {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do
    [[ -z ${!name} ]] || NETWORK+=("$name=${!name}")
done

# megabytes DIR...
megabytes() {
    find "$@" -type f -printf '%s\n' | awk '{ bytes += $1 } END { printf "%.1f", bytes / 1e6 }'
}

# report_size STORE PACKAGE...: what `fix` stored, beside what the usual cure would install.
report_size() {
    local name dirs=()
    for name in "${@:2}"; do
        dirs+=("$(package_dir "$name")")
    done
    echo "# the store holds $(megabytes "$1") MB; pip would install $(megabytes "${dirs[@]}") MB" >&3
}

CUDART=nvidia-cuda-runtime-cu12
NO_CUDART="libcudart.so.12: cannot open shared object file"

# infer_wheel DIR [RELEASE]: writes DIR/$INFER, a package that links cudart 12 and does not install
# it. An extra, which nobody asks for, pins RELEASE. Importing it prints cudart's version.
INFER=infer-1.0-py3-none-linux_$(uname -m).whl
infer_wheel() {
    local tree=$WORK/infer-tree info=infer-1.0.dist-info
    mkdir -p "$1" "$tree"/{infer,"$info"}
    cc -shared -fPIC -o "$tree/infer/libinfer.so" "$SOURCE/tests/field/fixtures/infer.c" \
        "$(package_dir cudart-12)/nvidia/cuda_runtime/lib/libcudart.so.12"
    cat >"$tree/infer/__init__.py" <<'EOS'
import ctypes
print(ctypes.CDLL(__path__[0] + "/libinfer.so").cudart_version())
EOS
    printf '%s\n' "Metadata-Version: 2.1" "Name: infer" "Version: 1.0" "Provides-Extra: cuda" \
        ${2:+"Requires-Dist: $CUDART==$2; extra == 'cuda'"} >"$tree/$info/METADATA"
    printf '%s\n' "Wheel-Version: 1.0" "Root-Is-Purelib: false" "Tag: py3-none-linux_$(uname -m)" \
        >"$tree/$info/WHEEL"
    printf '%s,,\n' infer/{__init__.py,libinfer.so} "$info"/{METADATA,WHEEL,RECORD} \
        >"$tree/$info/RECORD"
    env -C "$tree" "$PYTHON" -m zipfile --create "$1/$INFER" infer "$info"
    rm -r "$tree"
}
