#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# meson install, on a fresh Debian without inih and Jansson. One build serves every prefix.

load common

setup_file() {
    use_upstream_archives
    copy_source "$DIST/source"
    enter "$(debian_builder bookworm)" --tmpfs /tmp --bind "$DIST" /opt \
        sh -c 'meson setup /opt/build /opt/source && ninja -C /opt/build'
}

built_machine() {
    machine debian_builder bookworm
    cp -a "$DIST"/{build,source} "$ROOT/opt"
}

# install_with PREFIX LIBDIR [OPTION...]
install_with() {
    built_machine
    on_machine meson configure /opt/build --prefix "$1" --libdir "$2"
    succeeds on_machine meson install -C /opt/build "${@:3}"
}

@test "the defaults give the bare preload, the command, rules and documents; uninstall undoes it" {
    built_machine
    on_machine meson install -C /opt/build
    works_system_wide
    works_by_full_path
    has_documents "$ROOT/usr"

    on_machine ninja -C /opt/build uninstall
    [ "$(find "$ROOT/usr" -name '*cudashim*')" = "" ]
    [ -f "$ROOT/etc/cudashim.d/site.conf" ]
}

@test "/usr/local works at once, through the loader's cache" {
    install_with /usr/local "lib/$(uname -m)-linux-gnu"
    [ ! -e "$ROOT/usr/lib/cudashim" ]
    mkdir "$ROOT/etc/cudashim.d"
    works_system_wide
}

@test "a directory that the loader does not search is reported, and the advice works" {
    install_with /usr/local lib64
    contains "$output" "use LD_PRELOAD=/usr/local/lib64/libcudashim.so"
    runs_through_shell on_machine cudashim
    loads_cudart libcudart.so.12 on_machine env LD_PRELOAD=/usr/local/lib64/libcudashim.so
}

@test "with DESTDIR nothing else is touched, and the tree works where it lies" {
    install_with /usr lib64 --destdir /opt/stage
    [ ! "$ROOT/etc/ld.so.cache" -nt "$DIST/build" ]
    [ "$(find "$ROOT"/{etc,usr} -name '*cudashim*')" = "" ]
    [ -d "$ROOT/opt/stage/etc/cudashim.d" ]
    has_documents "$ROOT/opt/stage/usr"
    [ "$(find "$ROOT/opt/stage" -name '*ini*' -o -name '*jansson*')" = "" ]
    runs_through_shell on_machine /opt/stage/usr/bin/cudashim
    loads_cudart libcudart.so.12 on_machine env LD_PRELOAD="/opt/stage$FULL_PATH"
}
