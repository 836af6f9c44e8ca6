#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031,SC2154 # Each test has its own variables, some from bats's `run`.
# fix --lock.

load common

NEWEST=$CUDART-12.9.79

@test "a lock has exact releases with their hashes, and gives the same ones later, offline" {
    pip_venv /opt/a
    infer
    mv "$ROOT"/opt/index/*12.9.79* .
    exits 0 cudashim fix --yes --lock cuda.lock
    hash=$(sha256sum "$ROOT"/opt/index/*12.8.90*)
    grep -qx "$CUDART==12.8.90 --hash=sha256:${hash%% *}" cuda.lock
    exits 0 pip download --require-hashes --no-deps -r cuda.lock -d offline
    mv ./*12.9.79* offline

    uv_venv
    infer
    VARIABLES+=({PIP,UV}_FIND_LINKS="$T/offline")
    exits 0 cudashim fix --yes --minimal
    stores "$NEWEST"
    cp cuda.lock before
    exits 0 cudashim fix --yes --lock cuda.lock
    stores nvidia-cublas-cu12-12.8.4.1 "$CUDART-12.8.90"
    cmp cuda.lock before
    exits 0 cudashim fix --lock cuda.lock
}

@test "a wheel that differs from the lock's hash is refused" {
    for make in pip_venv uv_venv; do
        "$make"
        needs_cudart infer
        printf '%s==12.8.90 --hash=sha256:%064d\n' "$CUDART" 0 >cuda.lock
        exits 1 cudashim fix --yes --lock cuda.lock
        logs "another file than the lock's hash names"
        stores
    done
}

@test "nothing is fetched beyond a lock" {
    pip_venv
    needs_cudart infer
    echo nvidia-nccl-cu12==2.29.3 >cuda.lock
    exits 1 cudashim fix --yes --lock cuda.lock
    logs "cuda.lock lacks a wheel"
    stores nvidia-nccl-cu12-2.29.3
}

@test "a dry run lists what the libraries need in turn, as requirements that serve a site without a network" {
    pip_venv
    library jit/nvidia/nvjitlink/lib/libnvJitLink.so.12
    library sparse/nvidia/cusparse/lib/libcusparse.so.12 --needs jit/nvidia/nvjitlink/lib/libnvJitLink.so.12
    publish jit nvidia-nvjitlink-cu12 12.8.93 "$ROOT/opt/index"
    publish sparse nvidia-cusparse-cu12 12.5.8.93 "$ROOT/opt/index"
    needs_cudart solver --needs sparse/nvidia/cusparse/lib/libcusparse.so.12
    exits 1 cudashim fix --dry-run --lock wanted.txt
    prints nvidia-nvjitlink-cu12
    stores
    exits 0 pip download -r wanted.txt -d offline
    VARIABLES+=(PIP_FIND_LINKS="$T/offline")
    fixes solver --lock wanted.txt
    [[ $(grep -c '==.* --hash=' wanted.txt) == 3 ]]
}

@test "a lock is read as people and tools write it" {
    pip_venv
    needs_cudart infer
    hash=$(sha256sum "$ROOT"/opt/index/*12.8.90*)
    printf '\xef\xbb\xbf# GPU\r\n\r\nNVIDIA_cuda.runtime-cu12 == 12.8.90 \\\r\n\t--hash=sha256:%064d \\\r\n  --hash sha256:%s # via x\r\n%s' \
        0 "${hash%% *}" 'nvidia-nccl-cu12==2.29.3 ; sys_platform == "win32"' >cuda.lock
    fixes infer --lock cuda.lock
    stores "$CUDART-12.8.90"
    exits 0 cudashim fix --lock cuda.lock
}

@test "a bad lock is refused by its line, before anything is changed" {
    pip_venv
    needs_cudart infer
    for line in numpy==2 "--index-url file:///x" "$CUDART @ file:///x.whl" "$CUDART==12.8.90 --no-binary :all:" "$CUDART==12.x"; do
        printf '%s==12.8.90\n%s\n' "$CUDART" "$line" >cuda.lock
        exits 2 cudashim fix --yes --lock cuda.lock
        logs "cuda.lock:2: "
    done
    echo "$CUDART" | iconv -t UTF-16 >cuda.lock
    exits 2 cudashim fix --yes --lock cuda.lock
    logs UTF-8
    exits 2 cudashim fix --yes --lock /opt
    [[ ! -e $ROOT$SITE/_cudashim ]]
}
