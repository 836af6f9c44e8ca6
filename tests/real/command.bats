#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# What a preload cannot reach: an executable's own libraries, and loads that succeed but are wrong.

load common

cublas_11_program_on_13() {
    build program cublas.c cublas-11 -l:libcublas.so.11
    toolkit cublas-13
    fails_with "libcublas.so.11: cannot open" shimmed "$WORK/program"
}

@test "run: a program linked to cuBLAS 11 starts on a machine with only 13" {
    cublas_11_program_on_13
    succeeds sandbox "$CUDASHIM" run "$WORK/program"
    [ "$output" = 13 ]
    logged 1 "libcublas.so.11 -> $TOOLKIT/libcublas.so.13 *"
}

@test "check: that program counts as rescued" {
    cublas_11_program_on_13
    succeeds sandbox "$CUDASHIM" check "$WORK/program"
    contains "$output" "$TOOLKIT/libcublas.so.13"
    run -1 sandbox "$CUDASHIM" check --strict "$WORK/program"
}

@test "run: the advice works for a program that has no Python or conda environment" {
    build program cudart.c "cudart-12 cublas-12" -l:libcublas.so.12 -l:libcudart.so.12
    toolkit cudart-13 cublas-13
    fails_with "cannot open shared object file" sandbox "$CUDASHIM" run "$WORK/program"

    MINIMAL=1 follow_advice
    succeeds sandbox "$CUDASHIM" run "$WORK/program"
    [ "$output" = "cudart 12, cuBLAS 13" ]
}

@test "link: after ldconfig, that program starts with no preload" {
    cublas_11_program_on_13
    mkdir "$ROOT/usr/local/lib"
    succeeds sandbox "$CUDASHIM" link /usr/local/lib "$WORK/program"
    on_loader_path /usr/local/lib
    succeeds sandbox "$WORK/program"
    [ "$output" = 13 ]
}

@test "link: cuDNN and NVRTC still find their parts when opened through links" {
    toolkit cudnn-9 nvrtc-12
    mkdir "$ROOT/usr/local/lib"
    succeeds sandbox "$CUDASHIM" link /usr/local/lib
    on_loader_path /usr/local/lib
    succeeds sandbox "${PROBE[@]}" \
        "print(cudnn_tensor_bytes('libcudnn.so'), nvrtc_ptx('libnvrtc.so'))"
    contains "${lines[0]}" 480
    contains "$output" ".entry twice"
}

# An SDK's program has an RPATH to its own cuTENSOR 2.5. The user installed 2.6 in the active venv.
sdk_shadows_cutensor() {
    package_libs "$ROOT/opt/sdk/lib" cutensor-2.5 cublas-12
    mv "$ROOT"/opt/sdk/lib/libcutensor.so.2{,.5.0}
    ln -s libcutensor.so.2.5.0 "$ROOT/opt/sdk/lib/libcutensor.so.2"
    build program cutensor.c "cutensor-2.5 cublas-12" -l:libcutensor.so.2 \
        -Wl,--disable-new-dtags,-rpath,/opt/sdk/lib
    venv cutensor-2.6 cublas-12
    ACTIVE=(VIRTUAL_ENV="$VENV" PATH="$VENV/bin:/usr/bin")
}

@test "check: an SDK's older cuTENSOR that shadows the user's is reported, with no rule" {
    sdk_shadows_cutensor
    run -1 sandbox "${ACTIVE[@]}" "$CUDASHIM" check --strict "$WORK/program"
    count_is 1 "*/opt/sdk/lib/libcutensor.so.2*shadows*$SITE/cutensor/lib/*" <<<"$output"
    contains "$output" "min_version = 2.6"
}

@test "run: min_version picks the user's cuTENSOR, and nothing else does" {
    sdk_shadows_cutensor
    succeeds sandbox "${ACTIVE[@]}" "$CUDASHIM" run "$WORK/program"
    [ "$output" = 20500 ]

    rule '[libcutensor.so.2]' 'min_version = 2.6'
    succeeds shimmed "${ACTIVE[@]}" "$WORK/program"
    [ "$output" = 20500 ]
    succeeds sandbox "${ACTIVE[@]}" "$CUDASHIM" run "$WORK/program"
    [ "$output" = 20600 ]
}

@test "check: a min_version that no cuTENSOR meets stays broken" {
    sdk_shadows_cutensor
    rule '[libcutensor.so.2]' 'min_version = 2.7'
    run -1 sandbox "${ACTIVE[@]}" "$CUDASHIM" check "$WORK/program"
    contains "$output" "min_version 2.7"
    count_is 1 '*cudashim fix *' <<<"$output"
    count_is 0 '*min_version = 2.6*' <<<"$output"
}

@test "list: wheels of several generations in one venv are all shown" {
    venv {cudart,cublas,cufft,curand,cusolver,cusparse,nvjitlink,nvrtc}-{12,13} cudnn-{8,9}
    succeeds sandbox VIRTUAL_ENV="$VENV" "$CUDASHIM" list
    for name in libcudart libcublas libcublasLt libnvJitLink libnvrtc; do
        contains "$output" "$name.so.12"
        contains "$output" "$name.so.13"
    done
    contains "$output" libcudnn.so.8
    contains "$output" libcudnn.so.9
}
