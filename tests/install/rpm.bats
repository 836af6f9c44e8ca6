#!/usr/bin/env bats
# shellcheck disable=SC2154 # bats's `run` sets $stderr.
# The RPM is built and installed on Debian, whose loader is told of Red Hat's library directory.

load common

setup_file() {
    "$SOURCE/packaging/build" rpm
}

rpm_on_machine() {
    rpm --root "$ROOT" --nodeps "$@"
}

@test "the RPM works once installed" {
    machine debian_runtime
    rpm_on_machine --install "$DIST"/*.rpm
    works_by_full_path
    put /etc/ld.so.conf.d/lib64.conf /usr/lib64
    on_machine ldconfig
    works_system_wide
    has_documents "$ROOT/usr"
    binds_lazily "$ROOT/usr/lib64/libcudashim.so"
    [ "$(on_machine cudashim --version)" = "$(rpm -qp --qf '%{NAME} %{VERSION}' "$DIST"/*.rpm)" ]
}

@test "upgrading and erasing the RPM keep the user's rules" {
    machine debian_runtime
    rpm_on_machine --install "$DIST"/*.rpm
    add_rule
    rpm_on_machine --reinstall "$DIST"/*.rpm
    loads_cudart libsite.so.1 on_machine cudashim run

    rpm_on_machine --erase cudashim
    [ "$(find "$ROOT/usr" -name '*cudashim*')" = "" ]
    [ -f "$ROOT/etc/cudashim.d/site.conf" ]
}
