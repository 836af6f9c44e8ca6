#!/usr/bin/env bats
# shellcheck disable=SC2153,SC2154 # Variables from common.bash, and from bats's `run`.
# Dockerfiles, built without a daemon, a registry or a driver, and run by a user who is not root.
# The base image's toolkit is a volume, since this storage copies each layer whole.

load common
load ../matrix/roots

export BUILDAH_ISOLATION=chroot

images() {
    buildah --storage-driver vfs --root "$BATS_FILE_TMPDIR/images" \
        --runroot "$BATS_FILE_TMPDIR/run" "$@"
}

# The base is Debian with a virtual environment, in which pip has installed cudashim's wheel.
setup_file() {
    local context=$BATS_FILE_TMPDIR/context root file
    root=$(cached debian bookworm python3 python3-venv libgomp1)
    cp -a "$root" "$context"
    for file in /etc/pip.conf /etc/ssl/certs/ca-certificates.crt; do
        [[ ! -e $file ]] || cp -L --parents "$file" "$context"
    done
    use_upstream_archives
    DIST=$context/dist "$SOURCE/packaging/build" wheel
    images build --quiet --tag base --file - "$context" <<'EOS'
FROM scratch
COPY . /
ENV PATH=/app/bin:/usr/sbin:/usr/bin
RUN python3 -m venv /app && pip install --no-index /dist/*.whl
EOS
}

# image NAME: builds the Dockerfile on standard input, with $WORK/context as its context.
image() {
    mkdir -p "$WORK/context"
    images build --volume "$ROOT$TOOLKIT:$TOOLKIT:ro" "${NETWORK[@]/#/--env=}" --tag "$1" \
        --file - "$WORK/context"
}

# as_user CONTAINER CMD...: with the driver mounted, as a container runtime does it.
as_user() {
    local driver=/usr/local/nvidia/lib64
    package_libs "$WORK/driver" driver-595
    images run --user 1000:1000 --volume "$ROOT$TOOLKIT:$TOOLKIT:ro" \
        --volume "$WORK/driver:$driver:ro" --env LD_LIBRARY_PATH="$driver" "$1" -- "${@:2}"
}

@test "fix as a RUN line serves another user of the image" {
    toolkit {cudart,cublas,cufft,curand}-13 cudnn-9
    package_link "$WORK/context" onnxruntime numpy
    image before <<'EOS'
FROM localhost/base
COPY . /app/lib/python3.11/site-packages/
EOS
    container=$(images from localhost/before)
    fails_with "the CUDA provider did not load" \
        as_user "$container" python -c "${REACH[onnxruntime-gpu]}"

    image after <<'EOS'
FROM localhost/before
RUN cudashim fix --yes
EOS
    container=$(images from localhost/after)
    succeeds as_user "$container" python -c "${REACH[onnxruntime-gpu]}"
    succeeds as_user "$container" cudashim check
    report_size "$(images mount "$container")/app/lib/python3.11/site-packages/_cudashim" \
        cudnn-9 {cudart,cublas,cufft,curand,nvjitlink,nvrtc}-12
}

@test "a last stage that copies only the environment has the repair, for another user" {
    mkdir -p "$ROOT$TOOLKIT"
    infer_wheel "$WORK/context"
    image last <<'EOS'
FROM localhost/base AS build
COPY . /wheels/
RUN pip install --no-index /wheels/*.whl && ! python -c 'import infer'
RUN cudashim fix --yes

FROM localhost/base
RUN rm -r /app /dist
COPY --from=build /app /app
EOS
    container=$(images from localhost/last)
    succeeds as_user "$container" python -c 'import os, infer; assert os.getuid() == 1000'
    count_is 1 '12???' <<<"$output"
    succeeds as_user "$container" cudashim check
    contains "$output" "infer 1.0"
}

@test "link as a RUN line starts llama.cpp for CUDA 12 on cuBLAS 13" {
    toolkit cudart-12 cublas-13
    package_link "$WORK/context" llama-12
    image before <<'EOS'
FROM localhost/base
COPY . /opt/llama/
EOS
    llama=(/opt/llama/bin/llama-cli --version)
    fails_with "libcudart.so.12: cannot open" as_user "$(images from localhost/before)" "${llama[@]}"

    image after <<'EOS'
FROM localhost/before
RUN cudashim link /usr/local/lib /opt/llama/bin/llama-cli && ldconfig
EOS
    succeeds as_user "$(images from localhost/after)" "${llama[@]}"
    contains "$stderr" "version: "
    contains "$stderr" ggml_cuda_init
}
