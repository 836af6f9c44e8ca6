#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $output.
# The bundle of tests/gpu/pack, on a bare system, as far as it goes without a GPU.

load common

@test "the bundle is small, and each of its programs reaches CUDA 13 and finds no device" {
    use_upstream_archives
    mkdir -p "$DIST"
    succeeds "$SOURCE/tests/gpu/pack" "$DIST/bundle.tar.gz"
    (($(stat -c %s "$DIST/bundle.tar.gz") < 50000000))
    cp -a "$(debian_runtime)" "$ROOT"
    tar -xzf "$DIST/bundle.tar.gz" -C "$ROOT/opt"
    toolkit {cublas,cufft,cusolver,cusparse,nvjitlink}-13
    run -77 on_machine --unshare-net /opt/cudashim-gpu-test/run
    contains "$output" "libcublas.so.11 -> libcublas.so.13" "libcufft.so.11 -> libcufft.so.12"
    diff "$ROOT/opt/cudashim-gpu-test/cases" <(sed -n 's/^| \(.*\) | CUDA \(..\) | lib.* | not tried: no device.*/\1 \2/p' <<<"$output")
}
