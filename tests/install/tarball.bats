#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.

load common

setup_file() {
    use_upstream_archives
    "$SOURCE/packaging/build" tarball x86_64
    "$SOURCE/packaging/build" tarball aarch64
}

# unpack ARCH DIR
unpack() {
    mkdir -p "$2"
    tar -xzf "$DIST"/*-"$1.tar.gz" --strip-components=1 -C "$2"
}

@test "both tarballs are complete, and need only glibc 2.28" {
    for arch in x86_64 aarch64; do
        unpack "$arch" "$WORK/$arch"
        has_documents "$WORK/$arch"
        files=("$WORK/$arch"/{bin/cudashim,lib/libcudashim{,-exec}.so})
        needs_only_glibc "${files[@]}"
        succeeds readelf --wide --dyn-syms "${files[@]}"
        count_is 0 '* @(ini|json|jsonp)_*' <<<"$output"
        newest=$(readelf --version-info "${files[@]}" | grep -o 'GLIBC_[^ )]*' | sort -V | tail -1)
        printf '%s\n' "$newest" GLIBC_2.28 | sort --version-sort --check
    done
}

@test "the tarball works on glibc 2.28, in a directory with a space" {
    machine red_hat
    unpack x86_64 "$ROOT/home/my tools"
    fails_with "cannot open shared object file" on_machine /opener open libcudart.so.12
    runs_through_starter on_machine "/home/my tools/bin/cudashim"
}

@test "the tarball works on Debian 12, through a link to the command" {
    machine debian_runtime
    unpack x86_64 "$ROOT/opt/cudashim"
    ln -s /opt/cudashim/bin/cudashim "$ROOT/usr/local/bin"
    runs_through_shell on_machine cudashim
}

@test "the one library, copied out of the tarball, works on Debian 13" {
    machine debian_builder trixie
    unpack x86_64 "$WORK/unpacked"
    cp "$WORK/unpacked/lib/libcudashim.so" "$ROOT/root"
    loads_cudart libcudart.so.12 on_machine env LD_PRELOAD=/root/libcudashim.so
}

@test "the command in the aarch64 tarball runs" {
    unpack aarch64 "$WORK/unpacked"
    succeeds qemu-aarch64-static -L "$(cached toolchain aarch64)/sysroot" \
        "$WORK/unpacked/bin/cudashim" --version
    contains "$output" "cudashim "
}
