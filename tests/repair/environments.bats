#!/usr/bin/env bats
# shellcheck disable=SC2153 # common.bash sets $SITE and $OTHER.
# shellcheck disable=SC2030,SC2031,SC2154 # Each test has its own variables, some from bats's `run`.
# Which Python the command is about, and that a repair belongs to that one alone.

load common

NEWEST=$CUDART-12.9.79

deactivate() {
    VARIABLES+=(VIRTUAL_ENV= PATH=/opt/cudashim:/usr/local/bin:/usr/bin)
}

# checks DIR [NAME=VALUE...] COMMAND...: that environment is the one that is checked.
checks() {
    run --separate-stderr on "${@:2}" check --json
    [[ $(jq -r '.paths[0]' <<<"$output") == "$1"/lib/python* ]] || { echo "$output$stderr" && return 1; }
}

# agrees PYTHON [NAME=VALUE...]: of the marked directories, those checked are the interpreter's own.
agrees() {
    local expected
    expected=$(on "${@:2}" "$1" -c 'import os, sys
print(*(p for p in sys.path[1:] if os.path.exists(p + "/marker")), sep="\n")')
    run --separate-stderr on "${@:2}" cudashim --python "$1" check --json
    diff <(echo "$expected") <(jq -r '.paths[]' <<<"$output" | while read -r dir; do
        [[ ! -e $ROOT$dir/marker && ! -e $dir/marker ]] || echo "$dir"
    done)
}

@test "the paths are those of each real interpreter, however its environment was made" {
    pythons=("$PYTHON" "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.8.*/bin/python3)
    ! command -v micromamba >/dev/null || pythons+=("$(package_dir python-3.14t)/bin/python3")
    for python in "${pythons[@]}"; do
        [[ -x $python ]] || continue
        [[ $python == /usr/* ]] || SANDBOX_ARGS+=(--ro-bind "${python%/bin/*}" "${python%/bin/*}")
        for options in --system-site-packages --copies ""; do
            rm -rf "$ROOT/opt/venv" base
            # shellcheck disable=SC2086 # There may be none.
            "$python" -m venv --without-pip $options "$ROOT/opt/venv"
            site=$(on /opt/venv/bin/python -c 'import site; print(site.getsitepackages()[0])')
            user=$(on PYTHONUSERBASE="$T/base" /opt/venv/bin/python -c 'import site; print(site.getusersitepackages())')
            mkdir -p "$user" layer named
            touch {"$ROOT$site","$user",layer,named}/marker
            echo "$T/layer" >"$user/layer.pth"
            agrees /opt/venv/bin/python PYTHONUSERBASE="$T/base" PYTHONPATH="$T/named"
            agrees /opt/venv/bin/python PYTHONUSERBASE="$T/base" PYTHONNOUSERSITE=1
        done
        exits 0 cudashim --python /opt/venv/bin/python fix --yes libcudart.so.12
    done
}

@test "a version manager's script is asked which Python it starts, and one that fails is reported" {
    pip_venv
    deactivate
    mkdir shims
    printf '#!/bin/sh\nexec /opt/venv/bin/python3 "$@"\n' | install /dev/stdin shims/python3
    echo 'import os; os.mkdir("ran")' >"$ROOT$SITE/code.pth"
    checks /opt/venv PATH="$T/shims:/opt/cudashim" cudashim
    [[ ! -e ran ]]
    printf '#!/bin/sh\nexit 127\n' >shims/python3
    exits 1 PATH="$T/shims:/opt/cudashim" cudashim enable
    logs "shims/python3 does not start a Python"
}

@test "a project's .venv is found from below, but not if it is another user's" {
    pip_venv /opt/project/.venv
    needs_cudart infer
    deactivate
    mkdir "$ROOT/opt/project/src"
    checks /opt/project/.venv env -C /opt/project/src cudashim
    exits 1 cudashim check /opt/project
    prints "infer 1.0"
    needs_other_user
    chown 4242 "$ROOT$VENV"
    exits 0 env -C /opt/project/src cudashim check
    [[ $output != *infer* ]]
}

@test "the environments of uvx, uv run --with and pipx never count" {
    pip_venv /opt/project/.venv
    bare_venv /opt/cache/archive-v0/tool
    checks /opt/project/.venv env -C /opt/project cudashim
    bare_venv /opt/cache/builds-v0/layer
    echo "extends-environment = /opt/project/.venv" >>"$ROOT$VENV/pyvenv.cfg"
    checks /opt/project/.venv cudashim
    bare_venv /opt/pipx/tool
    touch "$ROOT$VENV/pipx_metadata.json"
    exits 0 cudashim enable
    [[ ! -e $ROOT$SITE/cudashim.pth ]]
}

@test "an editable package is checked and fixed, by a path or by a finder" {
    pip_venv
    for hook in "editable.pth /opt/my project" "__editable___infer_1_0_finder.py MAPPING = {'infer': '/opt/my project/infer'}"; do
        rm -rf tree-infer "$ROOT$SITE"/{_cudashim,editable.pth} "$ROOT/opt/my project"
        needs_cudart infer
        mkdir "$ROOT/opt/my project" && mv "$ROOT$SITE/infer" "$ROOT/opt/my project"
        echo '{"dir_info": {"editable": true}, "url": "file:///opt/my%20project"}' >"$ROOT$SITE/infer-1.0.dist-info/direct_url.json"
        echo "${hook#* }" >"$ROOT$SITE/${hook%% *}"
        exits 1 cudashim check
        prints "infer 1.0"
        exits 0 cudashim fix --yes
        imports infer env -C "/opt/my project"
    done
}

@test "python -m cudashim is about its own interpreter, and so is its advice" {
    pip_venv /opt/kernel
    needs_cudart infer
    cp -R "$SOURCE/python/cudashim" "$ROOT$SITE"
    cp "$ROOT"/opt/cudashim/* "$ROOT$SITE/cudashim"
    pip_venv /opt/server
    exits 1 /opt/kernel/bin/python -m cudashim check
    prints "/opt/kernel/bin/python -m cudashim fix"
    exits 0 /opt/kernel/bin/python -m cudashim fix --yes
    exits 0 /opt/kernel/bin/python -c 'import infer'
    stores
}

@test "each environment has its own release, and undoing one spares the other" {
    pip_venv /opt/a
    needs_cudart newer
    exits 0 cudashim fix --yes
    pip_venv /opt/b
    exits 1 cudashim run python3 -c 'import ctypes; ctypes.CDLL("libcudart.so.12")'
    needs_cudart older --requires "$CUDART<12.9"
    fixes older
    gets "$CUDART-12.8.90" older
    exits 0 cudashim fix --remove
    exits 0 cudashim disable
    [[ -z $(find "$ROOT/opt/b" -name '*cudashim*') ]]
    gets "$NEWEST" newer PATH=/opt/a/bin
}

@test "a pin that comes later replaces the release, and so does a newer one that is needed" {
    pip_venv
    needs_cudart infer
    exits 0 cudashim fix --yes
    needs_cudart pinned --requires "$CUDART==12.8.90"
    exits 0 cudashim fix --yes
    stores "$CUDART-12.8.90"

    rm -r "$ROOT$SITE"/pinned*
    library tree/nvidia/cuda_runtime/lib/libcudart.so.12 --exports cudaGetDeviceProperties_v2,cudaLater
    package later --needs tree/nvidia/cuda_runtime/lib/libcudart.so.12 --imports cudaLater
    exits 1 cudashim fix --yes
    [[ $output != *"To fix"* ]]
    publish tree "$CUDART" 12.9.80 "$ROOT/opt/index"
    fixes later
    stores "$CUDART-12.9.80"
}

@test "a fixed environment can be moved, and needs neither cudashim nor a home" {
    pip_venv
    infer
    exits 0 cudashim fix --yes
    rm -rf "$ROOT/opt/cudashim" home
    mv "$ROOT/opt/venv" "$ROOT/opt/moved"
    exits 0 VIRTUAL_ENV= /opt/moved/bin/python -c 'import infer'
}

@test "an environment that cannot be written to gets the shared store, and the advice to use run" {
    pip_venv
    needs_cudart infer
    SANDBOX_ARGS+=(--ro-bind "$ROOT$VENV" "$VENV")
    exits 1 cudashim fix --yes
    logs "cannot be written to"
    prints "cudashim run -- COMMAND"
    imports infer cudashim run
}

@test "the shared store comes after the selected toolkit, and does not decide an unversioned name" {
    pip_venv
    exits 0 cudashim fix --yes --shared libcudart.so.12
    library "$ROOT/opt/sdk/lib64/libcudart.so.12"
    exits 0 CUDA_HOME=/opt/sdk python3 -c 'import ctypes; ctypes.CDLL("libcudart.so.12")'
    logs "-> /opt/sdk/"
    library "$ROOT/opt/cuda/lib64/libcudart.so.13"
    exits 0 python3 -c 'import ctypes; ctypes.CDLL("libcudart.so")'
    logs "-> /opt/cuda/"
}

@test "--remove leaves the shared store, which is emptied only after asking" {
    pip_venv
    exits 0 cudashim fix --yes --shared libcudart.so.12
    exits 0 cudashim fix --remove
    logs "--remove --shared"
    exits 1 cudashim fix --remove --shared
    logs "$SHARED/wheels/$NEWEST" --yes
    stores "$NEWEST"
    exits 0 cudashim fix --remove --shared --yes
    stores
}

@test "the store and the cudashim.pth of release 0.2 still work, and fix brings them up to date" {
    pip_venv
    infer
    # What that release wrote, less the stand-in library.
    mkdir old && tar -C old -xzf "$FIXTURES/fix-0.2.tar.gz"
    cp -RT old/usr "$ROOT/usr"
    cp old/opt/venv/lib/*/site-packages/cudashim.pth "$ROOT$SITE"
    cp "$(file_of "$NEWEST" libcudart.so.12)" "$ROOT$SHARED/wheels/$CUDART/nvidia/cuda_runtime/lib"
    imports infer
    logs "$SHARED/wheels/$CUDART/"
    exits 0 cudashim check
    [[ $output != *"To fix"* ]]

    exits 0 cudashim fix --yes
    gets "$NEWEST" infer
    [[ -d $ROOT$SHARED/wheels/$CUDART ]]
    exits 0 cudashim fix --remove --shared --yes
    [[ ! -e $ROOT$SHARED/wheels/$CUDART ]]
    cp old/opt/venv/lib/*/site-packages/cudashim.pth "$ROOT$SITE"
    exits 0 cudashim check
    prints "cudashim fix"
    exits 0 cudashim disable
    [[ ! -e $ROOT$SITE/cudashim.pth ]]
}

@test "--strict passes a rescue only if it is by the real library and in effect" {
    pip_venv
    exits 1 cudashim check --strict
    infer
    exits 0 cudashim fix --yes --minimal
    exits 1 cudashim check --strict
    prints "cudashim fix"
    exits 0 cudashim fix --yes
    exits 0 cudashim check --strict
    exits 0 cudashim disable
    exits 1 cudashim check --strict
    exits 0 LD_PRELOAD=/opt/cudashim/libcudashim.so cudashim check --strict
}
