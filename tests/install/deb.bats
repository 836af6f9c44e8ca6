#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.

load common

setup_file() {
    "$SOURCE/packaging/build" deb
}

install_package() {
    on_machine sh -c 'dpkg --install /mnt/*.deb'
}

@test "lintian finds nothing in the .deb" {
    lintian --allow-root --fail-on error,warning "$DIST"/*.deb
}

@test "the .deb works on a fresh Debian" {
    machine debian_runtime
    install_package
    works_system_wide
    works_by_full_path
    has_documents "$ROOT/usr"
    needs_only_glibc "$ROOT"/usr/{bin/cudashim,lib/*-gnu/libcudashim{,-exec}.so}
    binds_lazily "$ROOT"/usr/lib/*-gnu/libcudashim.so
    [ "$(on_machine cudashim --version)" = "cudashim $(dpkg-deb --field "$DIST"/*.deb Version)" ]
}

@test "upgrading and purging the .deb keep the user's rules" {
    machine debian_runtime
    install_package
    add_rule
    succeeds install_package
    contains "$output" " over "
    loads_cudart libsite.so.1 on_machine cudashim run

    on_machine dpkg --purge cudashim
    [ "$(find "$ROOT/usr" -name '*cudashim*')" = "" ]
    [ -f "$ROOT/etc/cudashim.d/site.conf" ]
}
