#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.

load common

setup_file() {
    use_upstream_archives
    "$SOURCE/packaging/build" wheel
}

pip_install() {
    "$PYTHON" -m pip --python "$VENV/bin/python" install --no-deps "$@"
}

in_venv() {
    sandbox PATH="$VENV/bin:/usr/bin" "$@"
}

# A user who is not root, on a machine that has no inih, Jansson or build tool but the compiler.
with_only_a_compiler() {
    local file hidden=(--tmpfs /usr/include)
    for file in /usr/include/*; do
        [[ $file == */ini.h || $file == */jansson* ]] || hidden+=(--ro-bind-try "$file" "$file")
    done
    for file in /usr/lib/*/lib{inih,jansson}.a /usr/bin/{cmake,make,meson,ninja,pkgconf}; do
        [[ ! -e $file ]] || hidden+=(--ro-bind /dev/null "$file")
    done
    bwrap --dev-bind / / --unshare-user --uid 1000 "${hidden[@]}" --setenv PATH /usr/bin "$@"
}

works() {
    toolkit cudart-12
    linked_program
    needs_only_glibc "$VENV"/{bin/cudashim,libexec/libcudashim{,-exec}.so}
    runs_through_shell in_venv cudashim
    notebook 'cudashim.load("libcudart.so.12").cudaRuntimeGetVersion'
    logged 1 "libcudart.so.12 -> $TOOLKIT/libcudart.so.12 *"
    notebook 'cudashim.enable(); ctypes.CDLL("libcudart.so.12")'

    fails_with "cannot open shared object file" in_venv python3 -c "$APP" libcudart.so.12
    in_venv cudashim enable
    loads_cudart libcudart.so.12 in_venv
}

with_wheel() {
    venv "$@"
    pip_install "$DIST"/*.whl
}

# notebook CODE [NAME=VALUE...]
notebook() {
    succeeds in_venv "${@:2}" python3 -c "import ctypes, cudashim, pathlib"$'\n'"$1"
}

@test "pip installs the built wheel, and uninstalls all but what enable wrote, which keeps working" {
    with_wheel
    ls "$DIST"/cudashim-*-py3-none-manylinux_2_28_*.whl "$SITE/cudashim/py.typed"
    works
    "$PYTHON" -m pip --python "$VENV/bin/python" uninstall --yes cudashim
    diff <(printf '%s\n' "$SITE"/{_cudashim,cudashim.pth}) \
        <(find "$VENV" -name '*cudashim*' -prune -print | LC_ALL=C sort)
    loads_cudart libcudart.so.12 in_venv

    # The file that is left alone is silent.
    rm -r "$SITE/_cudashim"
    succeeds in_venv python3 -W error -c pass
    [ "$output$stderr" = "" ]
}

@test "python -m cudashim is the command, for that Python even if another is on the PATH" {
    with_wheel
    toolkit cudart-12
    module=(sandbox "$VENV/bin/python" -m cudashim)
    succeeds "${module[@]}" --version
    [ "$output" = "$("$VENV/bin/cudashim" --version)" ]
    run -2 "${module[@]}" --no-such-option

    fails_with "cannot open shared object file" in_venv python3 -c "$APP" libcudart.so.12
    succeeds "${module[@]}" enable
    contains "$output" "$SITE/cudashim.pth"
    loads_cudart libcudart.so.12 in_venv
}

@test "pip installs from a git URL, with only a compiler and without root" {
    venv
    succeeds with_only_a_compiler "$PYTHON" -m pip --python "$VENV/bin/python" install --verbose \
        "git+file://$SOURCE"
    count_is 2 '*Executing subproject*' <<<"$output$stderr"
    works
}

@test "pip installs from the clone, with the system's inih and Jansson" {
    venv
    pip_install --config-settings setup-args=--wrap-mode=nodownload "$SOURCE"
    works
}

@test "the command finds the shim after pip install --user and --target" {
    toolkit cudart-12
    PYTHONUSERBASE=$WORK/user "$PYTHON" -m pip install --user --break-system-packages "$DIST"/*.whl
    "$PYTHON" -m pip install --target "$WORK/target" "$DIST"/*.whl
    linked_program
    for place in user target; do
        runs_through_shell sandbox "$WORK/$place/bin/cudashim"
        sandbox "$WORK/$place/bin/cudashim" enable
        loads_cudart libcudart.so.12 sandbox
        sandbox "$WORK/$place/bin/cudashim" disable
    done
}

@test "importing the module imports only ctypes and loads nothing" {
    with_wheel
    succeeds in_venv python3 -c 'import ctypes, os, sys
before = set(sys.modules)
import cudashim
print(set(sys.modules) - before, "libcudashim" in open("/proc/self/maps").read())'
    [ "$output" = "{'cudashim'} False" ]
}

@test "load takes a module's path, after which the module loads as usual" {
    with_wheel
    toolkit cudart-12
    cc -shared -o "$WORK/module.so" -x c /dev/null -x none \
        -Wl,--no-as-needed "$ROOT$TOOLKIT/libcudart.so.12"
    cd "$WORK"
    fails_with libcudart.so.12 in_venv python3 -c 'import ctypes; ctypes.CDLL("./module.so")'
    notebook 'module = cudashim.load(pathlib.Path("./module.so"))
print(module._handle == ctypes.CDLL("./module.so")._handle)'
    [ "$output" = True ]
}

@test "a name that load gave to a newer major then holds for code that asks glibc" {
    with_wheel cublas-13
    notebook 'major = ctypes.c_int()
cudashim.load("libcublas.so.11")
ctypes.CDLL("libcublas.so.11").cublasGetProperty(0, ctypes.byref(major))
print(major.value)'
    [ "$output" = 13 ]
}

@test "load raises an OSError with the reason and the fix" {
    with_wheel cudart-12
    notebook 'for name in "libcudart.so.13", "libnothing.so.1", "libc.so.6\0":
    try: cudashim.load(name)
    except (OSError, ValueError) as error: print(repr(error))'
    count_is 1 'LoadError(*libcudart.so.13 not * try: cudashim fix libcudart.so.13*' <<<"$output"
    count_is 1 'LoadError(*libnothing.so.1*' <<<"$output"
    count_is 1 'ValueError(*' <<<"$output"
}

@test "load passes the mode on" {
    with_wheel cudart-12
    notebook 'for mode in ctypes.RTLD_LOCAL, ctypes.RTLD_GLOBAL:
    cudashim.load("libcudart.so.12", mode)
    print(hasattr(ctypes.CDLL(None), "cudaMalloc"), end=" ")'
    [ "$output" = "False True " ]
}

@test "load uses a shim that is already preloaded" {
    with_wheel cudart-12
    # Two copies at work would each log the refusal.
    notebook 'cudashim.load("libcudart.so.12")
for load in cudashim.load, ctypes.CDLL:
    try:
        load("libcudart.so.11.0")
    except OSError:
        print("refused", end=" ")' LD_PRELOAD="$VENV/libexec/libcudashim.so"
    [ "$output" = "refused refused " ]
    logged 1 'libcudart.so.11.0 not replaced by *'
    logged 1 'libcudart.so.12 -> *'
}
