#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# packaging/Dockerfile, built without a daemon or a registry: the base images are made here.

load common

export BUILDAH_ISOLATION=chroot

images() {
    buildah --storage-driver vfs --root "$BATS_FILE_TMPDIR/images" \
        --runroot "$BATS_FILE_TMPDIR/run" "$@"
}

# image NAME DIR
image() {
    printf 'FROM scratch\nCOPY . /\nENV PATH=/usr/local/bin:/usr/sbin:/usr/bin\n' |
        images build --quiet --tag "$1" --file - "$2"
}

setup_file() {
    local base=$BATS_FILE_TMPDIR/base tool=$BATS_FILE_TMPDIR/micromamba root
    mkdir "$DIST"
    root=$(debian_runtime)
    cp -a "$root" "$base"
    # The build reaches its packages as this machine does.
    cp -a --parents /etc/apt/apt.conf.d /usr/local/share/ca-certificates "$base"
    image debian "$base"
    install -D "$(command -v micromamba)" "$tool/bin/micromamba"
    image micromamba "$tool"

    use_upstream_archives
    images build --build-arg DEBIAN=localhost/debian --build-arg MICROMAMBA=localhost/micromamba \
        --volume "$MESON_PACKAGE_CACHE_DIR:/src/subprojects/packagecache:ro" \
        --file "$SOURCE/packaging/Dockerfile" --tag cudashim "$SOURCE"
}

# Makes $ROOT a base image, and starts a container of a user's image on it. $ROOT is then that.
users_image() {
    image base "$ROOT"
    images build --tag app --file - "$WORK" <<'EOS'
FROM localhost/base
COPY --from=cudashim / /
ENV LD_PRELOAD=/usr/lib/cudashim/libcudashim.so
EOS
    CONTAINER=$(images from localhost/app)
    ROOT=$(images mount "$CONTAINER")
}

in_container() {
    images run "$CONTAINER" -- "$@"
}

@test "two lines are enough on Debian, and a rule can be added" {
    machine debian_runtime
    users_image
    loads_cudart libcudart.so.12 in_container
    add_rule
    loads_cudart libsite.so.1 in_container
    runs_through_shell in_container cudashim
    runs_through_shell in_container env -u LD_PRELOAD cudashim
    loads_cudart libcudart.so.12 in_container env LD_PRELOAD=libcudashim.so
    works_by_full_path
}

@test "the shell, apt and Python work as before" {
    machine debian_runtime
    cp -a --parents /etc/apt/apt.conf.d "$ROOT"
    users_image
    succeeds in_container bash -ec '
        grep -q libcudashim.so /proc/$$/maps
        python3 -c "import ctypes, sqlite3, ssl"
        apt-get update && apt-get install --yes hello && hello'
    contains "$output" "Hello, world!"
    [[ $output$stderr != *cudashim* ]]
}

@test "two lines are enough on Red Hat's layout and glibc 2.28" {
    machine red_hat
    users_image
    opens_cudart in_container
    runs_through_starter in_container cudashim
    opens_cudart on_machine --setenv LD_PRELOAD libcudashim.so
}
