# A setuid program. The sandbox would ignore the bit, so the names are ones that no machine has.

load common

@test "a setuid program ignores the environment and a user's rules, and gets no rescue" {
    ((EUID == 0)) || skip "only root can make a program that is setuid to another user"
    standin_setup
    [[ $(findmnt -no OPTIONS -T "$T") != *nosuid* ]] || skip "$T is mounted nosuid"
    # glibc would not preload it, other than from /etc/ld.so.preload.
    install -D "$SHIM" "$T/shim/libcudashim.so"
    opener "$T/program" --needs "$T/shim/libcudashim.so" --runpath "$T/shim"
    library "$T/lib/libmine.so.1"
    library "$T/libcutensor-0123abcd.so.1"
    mkdir -p "$T/.config/cudashim.d"
    printf '[libmine.so.1]\nuse = %s\n' "$T/lib/libmine.so.1" >"$T/.config/cudashim.d/mine.conf"
    local variables=("HOME=$T" "XDG_CONFIG_HOME=$T/.config" "CUDASHIM_CONFIG=$T/.config/cudashim.d")
    local common=(CUDASHIM_LOG_TO="$T/log" CUDASHIM_LOG_LEVEL=debug RAN="$T/ran") variable

    for variable in "${variables[@]}"; do
        run -0 env -i "$variable" "${common[@]}" ./program open libmine.so.1
        rm "$T/log" "$T/ran"
    done

    run -0 env -i ./program open libcutensor-0123abcd.so.1

    chmod u+s program
    run -1 --separate-stderr env -i "${variables[@]}" "${common[@]}" \
        setpriv --reuid 65534 --regid 65534 --clear-groups ./program open libm.so.6 \
        open libmine.so.1 open libcutensor-0123abcd.so.1
    prints "libm.so.6: /" "libmine.so.1 failed: libmine.so.1: cannot open" "0123abcd.so.1 failed"
    silent
    [[ ! -e $T/log && ! -e $T/ran ]]
}
