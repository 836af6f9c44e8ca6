#!/usr/bin/env bats
# shellcheck disable=SC2034,SC2154 # Variables for sandbox, and from bats's `run`.
# A repair belongs to its environment, whichever tool made that. cudashim comes as its wheel, and
# what it fetches is NVIDIA's cudart, so these tests download only a few megabytes each.

load common
load ../matrix/roots

setup_file() {
    export DIST=$BATS_FILE_TMPDIR/dist
    use_upstream_archives
    "$SOURCE/packaging/build" wheel
}

# at DIR [NAME=VALUE...] CMD...: in that directory, with the package index and nothing activated.
at() {
    sandbox "${NETWORK[@]}" PATH=/usr/local/bin:/usr/bin env -C "$@"
}

offline() {
    SANDBOX_ARGS=(--unshare-net)
}

install_uv() {
    install -D -t "$ROOT/usr/local/bin" "$(package_dir uv)"/bin/{uv,uvx}
}

# pip_environment DIR [RELEASE]: pip installs cudashim and infer into a new virtual environment.
pip_environment() {
    infer_wheel "$WORK/wheels" "$2"
    sandbox python3 -m venv "$1"
    sandbox "$1/bin/pip" install --no-index "$DIST"/*.whl "$WORK/wheels/$INFER"
}

# is_broken ENVIRONMENT
is_broken() {
    fails_with "$NO_CUDART" sandbox "$1/bin/python" -c 'import infer'
}

# gets ENVIRONMENT GLOB: its plain Python imports infer, with a cudart of that version from the
# environment's own store.
gets() {
    succeeds sandbox "$1/bin/python" -c 'import infer; print(open("/proc/self/maps").read())'
    count_is 1 "$2" <<<"${lines[0]}"
    grep -o '/.*/libcudart\.so.*' <<<"$output" | sort -u |
        count_is 1 "$1/lib/*/site-packages/_cudashim/*"
}

no_shared_store() {
    [[ ! -e $ROOT/usr/local/lib/cudashim && ! -e $WORK/home/.local/share/cudashim ]]
}

@test "uvx repairs a uv project, and the repair outlasts uv sync, uv's cache and a move" {
    install_uv
    project=$WORK/project
    infer_wheel "$project/wheels"
    at "$project" uv init --bare --python "$PYTHON"
    at "$project" uv add "wheels/$INFER"
    is_broken "$project/.venv"
    before=$(cat "$project"/{pyproject.toml,uv.lock})

    succeeds at "$project" uvx --from "$DIST"/*.whl cudashim fix --yes
    gets "$project/.venv" '12???'
    no_shared_store
    [ "$(cat "$project"/{pyproject.toml,uv.lock})" = "$before" ]

    at "$project" uv sync
    gets "$project/.venv" '12???'
    at "$project" uv cache clean
    gets "$project/.venv" '12???'

    mv "$project" "$WORK/moved project"
    project="$WORK/moved project"
    gets "$project/.venv" '12???'
    succeeds at "$project" uv run python -c 'import infer'
    succeeds at "$project" uvx --from "$DIST"/*.whl cudashim check
    contains "$output" "infer 1.0"
}

@test "a lock has the hash, serves pip download, and is replayed offline by pip and by uv" {
    pip_environment "$WORK/first" 12.6.77
    succeeds at "$WORK" first/bin/cudashim fix --yes --lock cuda.lock
    succeeds at "$WORK" first/bin/pip download --requirement cuda.lock --dest offline
    read -r hash _ < <(sha256sum "$WORK"/offline/*.whl)
    [ "$(grep -v '^#' "$WORK/cuda.lock")" = "$CUDART==12.6.77 --hash=sha256:$hash" ]
    before=$(<"$WORK/cuda.lock")

    # From here on only the lock names the release, and a newer one lies beside it.
    at "$WORK" first/bin/pip download --dest offline "$CUDART==12.8.90"
    offline
    pip_environment "$WORK/second"
    is_broken "$WORK/second"
    succeeds at "$WORK" PIP_NO_INDEX=1 PIP_FIND_LINKS="$WORK/offline" \
        second/bin/cudashim fix --yes --lock cuda.lock
    gets "$WORK/second" 12060

    install_uv
    at "$WORK" uv venv --python "$PYTHON" third
    at "$WORK" uv pip install --python third --no-index "$DIST"/*.whl "wheels/$INFER"
    is_broken "$WORK/third"
    succeeds at "$WORK" UV_OFFLINE=1 UV_FIND_LINKS="$WORK/offline" \
        third/bin/cudashim fix --yes --lock cuda.lock
    gets "$WORK/third" 12060
    [ "$(<"$WORK/cuda.lock")" = "$before" ]
}

@test "two environments each get the release that they pin, and undoing one spares the other" {
    pip_environment "$WORK/newer" 12.8.90
    pip_environment "$WORK/older" 12.6.77
    succeeds at "$WORK" newer/bin/cudashim fix --yes
    gets "$WORK/newer" 12080
    is_broken "$WORK/older"

    succeeds at "$WORK" older/bin/cudashim fix --yes
    gets "$WORK/older" 12060
    gets "$WORK/newer" 12080
    no_shared_store

    succeeds at "$WORK" newer/bin/cudashim fix --remove
    is_broken "$WORK/newer"
    gets "$WORK/older" 12060
}

@test "a notebook repairs its kernel's environment, not the server's, and needs no restart" {
    venv jupyter
    pip_environment "$WORK/kernel"
    package_link "$(echo "$WORK"/kernel/lib/python*/site-packages)" jupyter
    sandbox "$WORK/kernel/bin/python" -m ipykernel install --user --name project
    notebook=(sandbox "${ACTIVE[@]}" "${NETWORK[@]}" KERNEL=project
        python "$BATS_TEST_DIRNAME/fixtures/notebook.py")

    succeeds "${notebook[@]}" \
        "import sys; assert sys.prefix == '$WORK/kernel'" \
        "import infer" \
        $'!{sys.executable} -m cudashim fix --yes\nassert _exit_code == 0' \
        "import cudashim; cudashim.enable()" \
        "import infer"
    contains "$stderr" "$NO_CUDART"
    [ "${lines[*]}" = "ok error ok ok ok" ]

    succeeds "${notebook[@]}" "import infer"
    [ "$output" = ok ]
    gets "$WORK/kernel" '12???'
    [ "$(find "$VENV" -name '*cudashim*')" = "" ]
    no_shared_store
}

@test "poetry run repairs a poetry project, and the repair outlasts poetry sync" {
    venv poetry
    project=$WORK/project
    poetry=(at "$project" "$VENV/bin/python" -m poetry --no-interaction)
    infer_wheel "$project/wheels"
    cat >"$project/pyproject.toml" <<'EOS'
[project]
name = "project"
requires-python = ">=3.9"

[tool.poetry]
package-mode = false
EOS
    "${poetry[@]}" add "wheels/$INFER"
    "${poetry[@]}" add --group dev "$DIST"/*.whl
    environment=$("${poetry[@]}" env info --path)
    is_broken "$environment"

    succeeds "${poetry[@]}" run cudashim fix --yes
    gets "$environment" '12???'
    no_shared_store

    # This uninstalls cudashim.
    "${poetry[@]}" sync --only main
    [ ! -e "$environment/bin/cudashim" ]
    gets "$environment" '12???'
    succeeds "${poetry[@]}" run python -c 'import infer'
}
