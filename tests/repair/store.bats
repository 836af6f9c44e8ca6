#!/usr/bin/env bats
# shellcheck disable=SC2153 # common.bash sets $SITE and $OTHER.
# shellcheck disable=SC2030,SC2031,SC2154 # Each test has its own variables, some from bats's `run`.
# Whatever befalls `fix`, the store stays whole and a second run finishes the job.

load common

NEWEST=$CUDART-12.9.79

broken() {
    pip_venv
    needs_cudart infer
    STORE=$SITE/_cudashim
    WHEEL=$NEWEST-$(uname -m)
}

pausing() {
    cp "$FIXTURES/pause.py" "$ROOT$SITE"
    echo 'import pause' >"$ROOT$SITE/pause.pth"
}

# interrupted_by SIGNAL STATUS
interrupted_by() {
    broken
    pausing
    exits 0 PAUSE="$T/paused" python3 "$FIXTURES/interrupt.py" "$1" cudashim fix --yes
    prints "status $2"
    fails_to_import infer cudashim run
}

@test "Ctrl-C leaves nothing" {
    interrupted_by SIGINT 130
    stores
    fixes infer
}

@test "kill -9 ends the installer too, and the next run clears what it left" {
    interrupted_by SIGKILL -9
    fixes infer
    stores "$NEWEST"
}

@test "killed at its changes to the disk, it loses nothing and a second run finishes" {
    uv_venv
    needs_cudart earlier
    exits 0 cudashim fix --yes
    package later --needs "$(file_of nvidia-nccl-cu12-2.29.3 libnccl.so.2)"
    cp -a "$ROOT$SITE" before
    for call in mkdir{,at} rename{,at,at2} unlink{,at} rmdir fsync chmod fchmodat; do
        for moment in 1 2 3 4; do
            rm -r "$ROOT$SITE" && cp -a before "$ROOT$SITE"
            ! on strace -o /dev/null -e inject="?$call:signal=KILL:when=$moment" cudashim fix --yes &>/dev/null || break
            imports earlier
            exits 0 cudashim fix --yes
            imports "earlier, later"
            killed=$((killed + 1))
        done
    done
    ((killed > 12))
}

@test "of two at once, the second waits and fetches nothing" {
    broken
    pausing
    # shellcheck disable=SC2016 # For that shell.
    exits 0 timeout 30 sh -ec 'PAUSE=$PWD/paused cudashim fix --yes & first=$!
        until [ -e paused ]; do sleep 0.02; done
        cudashim fix --yes 2>second & second=$!
        until grep -qs waiting second; do sleep 0.02; done
        rm paused; wait $first; wait $second'
    [[ $(<second) != *Installing* ]]
    stores "$NEWEST"
    imports infer
}

@test "a full disk leaves nothing" {
    broken
    SANDBOX_ARGS+=(--size 8388608 --tmpfs "$STORE")
    exits 0 sh -ec "head -c 8380000 /dev/zero >$STORE/filler
        if cudashim fix --yes; then exit 9; fi
        [ -z \"\$(ls -A $STORE/wheels)\" ]
        rm $STORE/filler && cudashim fix --yes && python3 -c 'import infer'"
    logs "could not install $CUDART: the disk is full"
    [[ $stderr != *network* ]]
}

@test "a store on a file system that runs no code is not filled" {
    broken
    mkdir "$ROOT/opt/scratch"
    on mount -t tmpfs x /opt/scratch || skip "needs root, to mount"
    exits 1 sh -c 'mount -t tmpfs -o noexec,mode=755 x /opt/scratch && cudashim fix --yes --store /opt/scratch'
    logs noexec
}

@test "fix fails if a library that it has fetched does not load" {
    broken
    library tree/nvidia/cuda_runtime/lib/libcudart.so.12 --exports cudaGetDeviceProperties_v2 \
        --code 'void abort(void); __attribute__((constructor)) static void up(void) { abort(); }'
    publish tree "$CUDART" 12.9.80 "$ROOT/opt/index"
    exits 1 cudashim fix --yes
    logs "libcudart.so.12 does not load in $VENV/bin/python3"
}

@test "another release than was asked for is not kept" {
    uv_venv
    needs_cudart infer --requires "$CUDART==12.8.90"
    echo "override-dependencies = ['$CUDART==12.9.79']" >uv.toml
    exits 1 UV_CONFIG_FILE="$T/uv.toml" cudashim fix --yes
    logs "$CUDART==12.8.90 was asked for, but the installer gave 12.9.79"
    stores
}

@test "a project's overrides do not apply to the fetch, but its index does" {
    uv_venv
    needs_cudart infer
    printf '[tool.uv]\noverride-dependencies = ["%s==12.8.90"]\n' "$CUDART" >pyproject.toml
    exits 0 cudashim fix --yes
    stores "$NEWEST"
    exits 0 cudashim fix --remove
    printf '[tool.uv]\nfind-links = ["/opt/index"]\n' >pyproject.toml
    exits 0 env -u UV_FIND_LINKS cudashim fix --yes
}

@test "a failed download leaves nothing, and says what to do without a network" {
    broken
    exits 1 PIP_FIND_LINKS= cudashim fix --yes
    logs "could not install $CUDART: no such release"
    exits 1 PIP_FIND_LINKS= PIP_NO_INDEX=0 PIP_RETRIES=1 PIP_INDEX_URL=http://127.0.0.1:9/simple cudashim fix --yes
    logs "could not install $CUDART: the index cannot be reached" PIP_FIND_LINKS
    stores
}

@test "a wheel that is cut short, or lacks the library, is not kept" {
    broken
    truncate -s 500 "$ROOT"/opt/index/*12.9.79*
    exits 1 cudashim fix --yes
    stores
    mkdir -p tree/nvidia && touch tree/nvidia/__init__.py
    publish tree "$CUDART" 12.9.80 "$ROOT/opt/index"
    exits 1 cudashim fix --yes
    logs "$CUDART does not hold libcudart.so.12"
    stores
}

@test "what was fetched is in use although another wheel failed" {
    broken
    package jit --needs "$(file_of nvidia-cuda-nvrtc-cu12-12.1.105 libnvrtc-builtins.so.12.1)"
    rm "$ROOT"/opt/index/*nvrtc*
    exits 1 cudashim fix --yes
    stores "$NEWEST"
    imports infer
}

@test "a damaged copy in the store is replaced" {
    broken
    exits 0 cudashim fix --yes
    truncate -s 100 "$ROOT$STORE"/wheels/*/nvidia/*/lib/libcudart.so.12
    fixes infer
    stores "$NEWEST"
}

@test "with no installer it says how to get one" {
    bare_venv
    infer
    exits 1 PATH="$VENV/bin:/opt/cudashim" cudashim fix --yes
    logs "neither pip nor uv" ensurepip
    stores
}

@test "an environment without pip borrows the system's" {
    bare_venv
    needs_cudart infer
    fixes infer
}

@test "pip's own settings for where to install do not lead it astray" {
    broken
    VARIABLES+=(PIP_USER=1 PIP_REQUIRE_VIRTUALENV=1 PIP_TARGET=/opt/astray)
    fixes infer
    [[ ! -e $ROOT/opt/astray ]]
}

@test "nor do pip's prefix and root" {
    broken
    for setting in PIP_ROOT PIP_PREFIX; do
        exits 0 "$setting=/opt/astray" cudashim fix --yes
        [[ ! -e $ROOT/opt/astray ]]
        rm -r "$ROOT$STORE"
    done
}

@test "a constraint on the environment does not bind what goes aside" {
    pip_venv
    torch "$CUDART-12.8.90:libcudart.so.12" nvidia-cudnn-cu12-9.10.2.21:libcudnn.so.9
    package speech --needs "$(file_of nvidia-cudnn-cu12-8.9.7.29 libcudnn.so.8)"
    echo nvidia-cudnn-cu12==9.10.2.21 >constraints.txt
    VARIABLES+=(PIP_CONSTRAINT="$T/constraints.txt")
    fixes speech
}

@test "uv's store outlives its cache" {
    uv_venv
    infer
    exits 0 UV_LINK_MODE=symlink cudashim fix --yes
    exits 0 uv cache clean
    imports infer
}

@test "no code is run from the working directory" {
    broken
    echo 'open("ran", "w")' >pip.py
    fixes infer
    [[ ! -e ran ]]
}

@test "--store keeps the files elsewhere, and --remove takes them and their links" {
    broken
    store=$T/"big: disk's \$5"
    fixes infer --store "${store##*/}"
    [[ $(readlink "$ROOT$STORE/wheels/$WHEEL") == "$store/wheels/$WHEEL" ]]
    exits 0 cudashim fix --remove --store "$store"
    [[ -z $(ls -A "$store/wheels") ]]
    stores
}

@test "after a store elsewhere is deleted, fix starts afresh" {
    broken
    exits 0 cudashim fix --yes --store scratch
    rm -r scratch
    fixes infer
    stores "$NEWEST"
}

@test "--remove does not claim to have removed files that stay" {
    broken
    exits 0 cudashim fix --yes --store elsewhere
    exits 0 cudashim fix --remove
    stores
    [[ -d elsewhere/wheels/$WHEEL ]]
    logs "$T/elsewhere"
}

@test "--remove takes only what fix put there" {
    broken
    mine=$ROOT$STORE/wheels/$WHEEL
    mkdir -p "$mine" && echo mine >"$mine/notes"
    fixes infer
    exits 0 cudashim fix --remove --dry-run
    prints "would remove"
    imports infer
    exits 0 cudashim fix --remove --json
    jq -e '.removed | length == 1' <<<"$output"
    [[ $(find "$ROOT$STORE/wheels" -mindepth 1) == "$mine"$'\n'"$mine/notes" ]]
    fails_to_import infer
    exits 0 cudashim fix --remove
    prints "Nothing to do"
}

@test "a store that any user can write to is not filled" {
    broken
    mkdir -m 777 open
    exits 1 cudashim fix --yes --store open/store
    logs "any user can write"
    [[ -z $(find open -name 'lib*') ]]
}

# serves_another_user: after root's fix under a strict umask.
serves_another_user() {
    needs_other_user
    exits 0 sh -c 'umask 077 && cudashim fix --yes'
    imports infer "${OTHER[@]}"
    exits 0 "${OTHER[@]}" cudashim check
}

@test "what root fetches with pip under umask 077 serves another user" {
    broken
    serves_another_user
}

@test "what root fetches with uv under umask 077 serves another user, even from uv's cache" {
    uv_venv
    infer
    exits 0 sh -c "umask 077 && uv pip install --target earlier $CUDART"
    serves_another_user
}

@test "root's links under umask 077 serve another user, and a user's own umask is obeyed" {
    broken
    needs_other_user
    installed nvidia-cublas-13.1.0.3
    program "$ROOT/opt/app" --needs "$(file_of nvidia-cublas-cu12-12.8.4.1 libcublas.so.12)"
    exits 0 sh -c 'umask 077 && cudashim link /opt/links /opt/app'
    exits 0 "${OTHER[@]}" LD_LIBRARY_PATH=/opt/links /opt/app
    become 1000
    exits 0 sh -c 'umask 007 && cudashim fix --yes'
    [[ -z $(find "$ROOT$STORE" "$ROOT$SITE/cudashim.pth" -perm /007 -o ! -perm -060) ]]
}

@test "wheels for another architecture stay beside this one's" {
    broken
    exits 0 cudashim fix --yes
    other=$ROOT$STORE/wheels/$NEWEST-other
    mv "$ROOT$STORE/wheels/$WHEEL" "$other"
    printf '\xf3' | dd of="$(echo "$other"/nvidia/*/lib/libcudart.so.12)" bs=1 seek=18 conv=notrunc status=none
    fixes infer
    stores "$NEWEST" "$NEWEST"
}

@test "root with another user's HOME, as under sudo, leaves it to that user" {
    broken
    needs_other_user
    mkdir -p home && chown 4242 home
    fixes infer
    [[ -z $(ls -A home) ]]
}

@test "a user whose home cannot be written to is told so" {
    broken
    needs_other_user
    mkdir "$ROOT/opt/theirs"
    exits 1 "${OTHER[@]}" HOME=/opt/theirs cudashim fix --yes
    logs "/opt/theirs/.local/share/cudashim/wheels: Permission denied"
    exits 2 "${OTHER[@]}" env -u HOME cudashim fix --yes
    logs --store
}

@test "wheels that pip put under the store with --prefix are found" {
    broken
    become 1000
    exits 0 pip install "$CUDART" --ignore-installed --prefix "$T/home/.local/share/cudashim"
    exits 0 PIP_FIND_LINKS= cudashim fix --yes
    imports infer
    stores
}
