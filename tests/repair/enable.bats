#!/usr/bin/env bats
# shellcheck disable=SC2030,SC2031,SC2154 # Each test has its own variables, some from bats's `run`.
# enable, disable and cudashim.enable().

load common

# Native code, which is loaded after the shim, opens cuBLAS 12.
ASK='import speech; assert speech.native.opener_open(b"libcublas.so.12", 2)'

speech() {
    installed nvidia-cublas-13.1.0.3
    package speech --link "$SOURCE/tests/lib/opener.c" --link -DAS_LIBRARY --string libcublas.so.12 \
        --string cublasCreate_v2
}

everything() {
    find "$ROOT"/{opt,usr/local} "$T/home" ! -type d | sort
}

# toggles DIR: enable writes two files there, and disable takes them away.
toggles() {
    local before
    speech
    exits 1 python3 -c "$ASK"
    before=$(everything)
    exits 0 cudashim enable
    exits 0 cudashim enable
    [[ $(comm -13 <(echo "$before") <(everything)) == "$1/_cudashim/$(uname -m)/libcudashim.so"$'\n'"$1/cudashim.pth" ]]
    exits 0 python3 -c "$ASK"
    logs "libcublas.so.12 -> ${SITE%/*}/" /nvidia/cu13/lib/libcublas.so.13
    exits 0 cudashim check
    [[ $output != *"To fix"* ]]
    exits 0 cudashim disable
    exits 1 python3 -c "$ASK"
    diff <(echo "$before") <(everything)
    [[ ! -e $1/_cudashim ]]
}

# quiet [PYTHON_OPTION...]
quiet() {
    exits 0 python3 "$@" -c pass
    [[ -z $output$stderr ]]
}

other_pythons() {
    local python
    PYTHONS=()
    for python in "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.{[89],[1-9][0-9]}.*/bin/python3; do
        [[ ! -x $python ]] || PYTHONS+=("$python")
    done
    ((${#PYTHONS[@]})) || skip "pyenv has no other versions of Python"
    SANDBOX_ARGS+=(--ro-bind "${PYTHONS[0]%/versions/*}" "${PYTHONS[0]%/versions/*}")
}

@test "a virtual environment" {
    pip_venv
    toggles "$ROOT$SITE"
}

@test "an environment of uv, also under uv run" {
    uv_venv
    toggles "$ROOT$SITE"
    exits 0 cudashim enable
    exits 0 uv run --no-project python -c "$ASK"
}

@test "a conda environment" {
    conda_env
    toggles "$ROOT$SITE"
}

@test "the system's Python, for root" {
    system_python
    toggles "$ROOT$SITE"
}

@test "the system's Python, for another user" {
    system_python
    become 1000
    SANDBOX_ARGS+=(--ro-bind "$ROOT$SITE" "$SITE")
    name=${SITE%/*}
    toggles "$T/home/.local/lib/${name##*/}/site-packages"
}

@test "an environment that cannot be written to is reported" {
    pip_venv
    SANDBOX_ARGS+=(--ro-bind "$ROOT$SITE" "$SITE")
    exits 1 cudashim enable
    logs "$SITE/cudashim.pth: Read-only"
}

@test "odd characters in the paths of the environment and the command, in any locale" {
    odd=$'it\'s "a" [b] \\n %41 \xc3\xa9'
    bare_venv "/opt/$odd"
    tool=/opt/$odd$'\xff:\n#tool'
    mv "$ROOT/opt/cudashim" "$ROOT$tool"
    speech
    exits 0 "$tool/cudashim" enable
    for locale in C C.UTF-8; do
        exits 0 LC_ALL=$locale PYTHONUTF8=0 python3 -c "$ASK"
    done
    exits 0 "$tool/cudashim" check
    [[ $output != *"To fix"* ]]
}

@test "every version of Python" {
    other_pythons
    for python in "${PYTHONS[@]}"; do
        bare_venv "/opt/$(basename "${python%/bin/*}")" "$python"
        speech
        exits 0 cudashim enable
        exits 0 python3 -c "$ASK"
        exits 0 python3 -c 'import ctypes; ctypes.CDLL("libcublas.so.13")'
        quiet -X dev -W error
    done
}

@test "fix runs no code from the working directory with the oldest Python either" {
    other_pythons
    pip_venv /opt/venv "${PYTHONS[0]}"
    infer
    echo 'open("ran", "w")' >pip.py
    fixes infer
    [[ ! -e ran ]]
}

@test "Python starts as before, with the preload or without" {
    pip_venv
    state='import os, sys; print(sorted(sys.modules), sys.path, sorted(os.environ), os.listdir("/proc/self/fd"), sys.exc_info())'
    echo 'import sys' >"$ROOT$SITE/other.pth"
    before=$(on python3 -c "$state")
    exits 0 cudashim enable
    [[ $(on python3 -c "$state") == "$before" ]]
    quiet -I -X dev -W error
    speech
    for launcher in "env LD_PRELOAD=$SHIM" "cudashim run"; do
        # shellcheck disable=SC2086 # The launcher is words.
        exits 0 $launcher python3 -c "$ASK"
        [[ ${#stderr_lines[@]} == 1 ]]
    done
    exits 1 CUDASHIM_DISABLE=yes python3 -c "$ASK"
}

@test "Python is silent once the shim is gone or damaged, and check asks again" {
    pip_venv
    speech
    exits 0 cudashim enable
    echo text >"$ROOT$SITE/_cudashim/$(uname -m)/libcudashim.so"
    quiet -X dev -W error
    rm -r "$ROOT$SITE/_cudashim"
    quiet -X dev -W error
    exits 0 cudashim check
    prints "cudashim fix"
    exits 0 cudashim fix --yes --minimal
    exits 0 python3 -c "$ASK"
}

@test "a shim that any user can replace is not copied" {
    pip_venv
    chmod 777 "$ROOT/opt/cudashim"
    exits 1 cudashim enable
    logs "any user can replace /opt/cudashim/libcudashim.so"
    [[ ! -e $ROOT$SITE/cudashim.pth ]]
}

@test "an older copy of the shim does not stay in charge unnoticed, and a newer one is kept" {
    pip_venv
    installed nvidia-cuda-runtime-13.0.96
    package infer --needs "$(file_of nvidia-cuda-runtime-13.0.96 libcudart.so.13)"
    exits 0 cudashim enable
    mkdir "$ROOT$SITE"/cudashim{,-99.0.dist-info}
    imports infer
    logs "version 99.0 is installed" "try: cudashim enable"
    rmdir "$ROOT$SITE"/cudashim{,-99.0.dist-info}

    sed -i '2s/.*/# 0.0.1/' "$ROOT$SITE/cudashim.pth"
    exits 1 cudashim check --strict
    prints "the shim of cudashim 0.0.1"
    follow_advice
    exits 0 cudashim check --strict

    sed -i '2s/.*/# 99.0/' "$ROOT$SITE/cudashim.pth"
    exits 0 cudashim enable
    grep -qx '# 99.0' "$ROOT$SITE/cudashim.pth"
}

@test "a file of that name that is not cudashim's is left alone" {
    pip_venv
    echo /mine >"$ROOT$SITE/cudashim.pth"
    exits 1 cudashim enable
    logs "is in the way"
    exits 0 cudashim disable
    [[ $(<"$ROOT$SITE/cudashim.pth") == /mine ]]
}

@test "disable leaves the base that an environment inherits" {
    system_python
    exits 0 cudashim enable
    base=$ROOT$SITE/cudashim.pth
    bare_venv
    sed -i 's/= false/= true/' "$ROOT$VENV/pyvenv.cfg"
    run on cudashim disable
    prints "belongs to another environment"
    [[ -e $base ]]
}

@test "cudashim.enable() serves a process whose import has failed, and what fix then fetched" {
    pip_venv
    infer
    speech
    cp -R "$SOURCE/python/cudashim" "$ROOT$SITE"
    cp "$SHIM" "$ROOT$SITE/cudashim"
    exits 0 python3 -c "import cudashim, speech, subprocess
def imports():
    try:
        import infer
    except OSError:
        return False
    return True
assert not imports()
cudashim.enable()
assert not imports()
subprocess.run(['cudashim', 'fix', '--yes'], check=True)
cudashim.enable()
assert imports()
$ASK"
}

@test "under run, Python's subprocess finds the wheels of an environment that is not active" {
    bare_venv
    installed nvidia-cuda-runtime-13.0.96
    program server --needs "$(file_of nvidia-cuda-runtime-13.0.96 libcudart.so.13)" --imports cudaMalloc
    run -0 --separate-stderr sandbox "$CUDASHIM" run "$VENV/bin/python" -Bc "import subprocess
for options in {}, {'shell': True}, {'close_fds': False}, {'cwd': '/'}:
    subprocess.run('$T/server', check=True, **options)"
    [[ $(grep -c nvidia-cuda-runtime-13.0.96 <<<"$output") == 4 ]]
}
