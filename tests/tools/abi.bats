#!/usr/bin/env bats
# The ABI table's generator, run on releases of a toy library that are packed as wheels.
# fixtures/toy.h plants one change for each function, selected by RELEASE.

bats_require_minimum_version 1.5.0

# make_wheel VERSION RELEASE: toy-VERSION, with libtoy.so.<major> and the header of that RELEASE.
make_wheel() {
    local version=$1 release=$2
    local tree=$BATS_FILE_TMPDIR/toy-$version
    local info=$tree/toy-$version.dist-info
    mkdir -p "$tree"/toy/{include,lib} "$info"
    echo "#define RELEASE $release" | cat - "$FIXTURES/toy.h" >"$tree/toy/include/toy.h"
    cc -shared -fPIC -DRELEASE="$release" -o "$tree/toy/lib/libtoy.so.${version%.*}" \
        "$FIXTURES/toy.c"
    printf 'Metadata-Version: 2.1\nName: toy\nVersion: %s\n' "$version" >"$info/METADATA"
    printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >"$info/WHEEL"
    touch "$info/RECORD"
    python3 -m zipfile -c "$PIP_FIND_LINKS/toy-$version-py3-none-any.whl" "$tree"/*
}

# generate OUTPUT [SED-SCRIPT]: runs the generator on fixtures/toy.toml, edited by the script.
generate() {
    sed "${2-}" "$FIXTURES/toy.toml" >"$1.toml"
    (cd "$SOURCE" && python3 -B -m tools.abi --inputs "$1.toml" --output "$1")
}

setup_file() {
    export SOURCE=$BATS_TEST_DIRNAME/../.. FIXTURES=$BATS_TEST_DIRNAME/fixtures
    export TABLE=$BATS_FILE_TMPDIR/abi.ini XDG_CACHE_HOME=$BATS_FILE_TMPDIR/cache
    export PIP_NO_INDEX=1 PIP_FIND_LINKS=$BATS_FILE_TMPDIR/wheels
    mkdir "$PIP_FIND_LINKS"
    make_wheel 1.0 10
    make_wheel 1.1 11
    make_wheel 2.0 20
    make_wheel 2.1 21
    make_wheel 3.0 30
    make_wheel 4.0 40
    generate "$TABLE"
}

# A script for `generate` that adds libtoy.so.3 and libtoy.so.4.
MORE_MAJORS='/^new =/a newer = ["toy==3.0"]\nnewest = ["toy==4.0"]'

# pairs_with PATTERN TABLE: the majors of each section that has a matching line, as in "1-2 1-3".
pairs_with() {
    awk -v pattern="$1" '
        /^\[/ { pair = $0; gsub(/[^0-9-]/, "", pair) }
        $0 ~ pattern { print pair }
    ' "$2" | uniq | xargs
}

changed() { grep -Fx "changed = $1 ; $2" "$TABLE"; }

removed() { grep -Fx "removed = $1" "$TABLE"; }

@test "a section names its pair, policy, reason and releases" {
    diff - <(grep -E '^(\[|policy|reason|releases)' "$TABLE") <<'END'
[libtoy.so.1 -> libtoy.so.2]
policy = opt-in
reason = it is a toy
releases = toy 1.0 1.1 2.0
END
}

@test "compatible changes are counted as checked, and not listed" {
    run ! grep -E '^(removed|changed|refuses) = same_' "$TABLE"
    grep -Fx "checked = $(grep -cE '^EXPORT\((same|guarded)_' "$FIXTURES/toy.c")" "$TABLE"
}

@test "a public function that is no longer exported is removed; a private one is not listed" {
    removed dropped
    removed declared_but_dropped
    run ! grep private "$TABLE"
}

@test "prototypes" {
    changed parameter_added "parameter count 1 -> 2"
    changed parameter_widened "parameter 1 has another type"
    changed pointee_widened "parameter 1 has another type"
    changed parameters_swapped "parameters reordered"
    changed result_changed "result has another type"
    changed made_variadic "variadic in one release only"
    changed handle_changed "parameter 1 has another type"
}

@test "struct layouts, however deep" {
    changed struct_grown "grown size 4 -> 8"
    changed struct_realigned "realigned alignment 4 -> 8"
    changed field_moved "moved.a moved"
    changed field_retyped "retyped.reserved_bytes has another type"
    changed field_retired "retired.b is gone"
    changed field_in_padding "padded.b is new"
    changed bit_field_widened "bits.a has another width"
    changed array_reshaped "reshaped.a has another type"
    changed nested_struct "moved.a moved"
}

@test "callbacks" {
    changed callback_changed "callback in parameter 1: parameter count 1 -> 2"
    changed callback_in_struct "callback in hooks.on_event: parameter count 1 -> 2"
}

@test "enum values that are renumbered or reused" {
    changed enum_renumbered "RED renumbered 0 -> 1"
    changed enum_reused "SLOW reused as LOSSY"
}

@test "an enum argument is refused only for the numbers that changed meaning" {
    diff - <(grep -E '^refuses| guarded_' "$TABLE") <<'END'
refuses = guarded_at_limits 6 4095 15 ; OLD_EDGE reused as NEW_EDGE
refuses = guarded_reused 2 1 15 ; SLOW reused as LOSSY
refuses = guarded_twice 1 0 15 ; RED renumbered 0 -> 1
refuses = guarded_twice 1 1 15 ; GREEN renumbered 1 -> 0
refuses = guarded_twice 2 1 15 ; SLOW reused as LOSSY
END
}

@test "a value that an alias could not refuse changes the whole function" {
    changed value_in_seventh "SLOW reused as LOSSY"
    changed value_after_float "SLOW reused as LOSSY"
    changed value_after_struct "SLOW reused as LOSSY"
    changed value_without_status "SLOW reused as LOSSY"
    changed value_too_large "LAST_SMALL reused as NEW_SMALL"
    changed value_negative "OLD_NEGATIVE reused as NEW_NEGATIVE"
}

@test "a second difference, in any release, changes the whole function" {
    changed value_also_behind_pointer "SLOW reused as LOSSY"
    changed value_and_struct "SLOW reused as LOSSY"
    changed value_and_early_layout "SLOW reused as LOSSY"
    changed value_and_attribute "behind void *: RELU renumbered 1 -> 2"
}

@test "nothing is refused without a status that an alias can return" {
    local edit
    for edit in '/^not_supported/d' 's/UNSUPPORTED/LARGE_STATUS/'; do
        generate "$BATS_TEST_TMPDIR/abi.ini" "$edit"
        grep '^changed = guarded_reused ' "$BATS_TEST_TMPDIR/abi.ini"
        run ! grep ^refuses "$BATS_TEST_TMPDIR/abi.ini"
    done
}

@test "a type that no prototype mentions counts against the attribute calls" {
    changed set_attribute "behind void *: RELU renumbered 1 -> 2"
}

@test "the unit is the exported symbol, whatever a macro calls it" {
    removed renamed_v2
    changed renamed "parameter count 1 -> 2"
    changed stream_ptsz "parameter count 1 -> 2"
}

@test "an export that only one side declares is not trusted" {
    changed now_hidden "the newer headers do not declare it"
    changed now_public "the older headers do not declare it"
}

@test "an early minor release counts" {
    removed early_only
    changed early_layout "early size 4 -> 8"
}

@test "a difference is reported unless the inputs call it harmless" {
    generate "$BATS_TEST_TMPDIR/abi.ini" '/^harmless/d'
    grep '^changed = same_sentinel ' "$BATS_TEST_TMPDIR/abi.ini"
    grep '^changed = same_self_sized ' "$BATS_TEST_TMPDIR/abi.ini"
}

@test "the inputs can state a change that headers do not show" {
    changed behaves_otherwise "counts from one"
}

@test "a stated change holds for every pair that crosses its soname, and no other" {
    generate "$BATS_TEST_TMPDIR/abi.ini" "s/libtoy.so.2/libtoy.so.3/; $MORE_MAJORS"
    [[ $(pairs_with '^changed = behaves_otherwise ' "$BATS_TEST_TMPDIR/abi.ini") == '1-3 1-4 2-3 2-4' ]]
}

@test "a stated change outranks refused values" {
    generate "$BATS_TEST_TMPDIR/abi.ini" 's/behaves_otherwise/guarded_reused/'
    [[ $(grep guarded_reused "$BATS_TEST_TMPDIR/abi.ini") == 'changed = guarded_reused ; counts from one' ]]
}

@test "a pair marked never has counts and removed and added names, but no guards" {
    generate "$BATS_TEST_TMPDIR/abi.ini" 's/opt-in/never/'
    grep -Fx "; $(grep -c ^removed "$TABLE") removed, $(grep -c ^changed "$TABLE") changed" \
        "$BATS_TEST_TMPDIR/abi.ini"
    diff <(grep -E '^(removed|added)' "$TABLE") \
        <(grep -E '^(removed|changed|refuses|added)' "$BATS_TEST_TMPDIR/abi.ini")
}

@test "a section ends with the public functions that no older release exports" {
    diff - <(sed -n '/^added/,$p' "$TABLE") <<'END'
added = added_briefly, added_with_a_name_that_takes_up_room_1
added = added_with_a_name_that_takes_up_room_2, added_with_a_name_that_takes_up_room_3
END
}

@test "a function is added even if a later minor drops it" {
    generate "$BATS_TEST_TMPDIR/abi.ini" '/^new =/a later = ["toy==2.1"]'
    grep '^added = added_briefly,' "$BATS_TEST_TMPDIR/abi.ini"
}

@test "only adjacent sonames list added functions" {
    generate "$BATS_TEST_TMPDIR/abi.ini" "$MORE_MAJORS"
    [[ $(pairs_with ^added "$BATS_TEST_TMPDIR/abi.ini") == 1-2 ]]
}

@test "conf/abi.ini is plain INI, with short lists and well-formed refusals" {
    run ! grep -vE '^(|;.*|\[[^]]+\]|[a-z]+ = [^;#]*[^;#, ]( ; .+)?)$' "$SOURCE/conf/abi.ini"
    run ! grep -E "[\"']|^added.{95}|.{199}" "$SOURCE/conf/abi.ini"
    run ! grep -vE '^refuses = \w+ [1-6]( [0-9]{1,4}){2} ; ' <(grep ^refuses "$SOURCE/conf/abi.ini")
}

@test "a second run needs no wheels and gives the same bytes" {
    PIP_FIND_LINKS=$BATS_TEST_TMPDIR generate "$BATS_TEST_TMPDIR/abi.ini"
    cmp "$TABLE" "$BATS_TEST_TMPDIR/abi.ini"
}

@test "a mistake in the inputs stops the run, and nothing is written" {
    local edit message
    while IFS='|' read -r edit message; do
        run ! generate "$BATS_TEST_TMPDIR/abi.ini" "$edit"
        [[ $output == *"$message"* && ! -e $BATS_TEST_TMPDIR/abi.ini ]]
    done <<'END'
s/toy.h/absent.h/|cannot parse the headers
s/<toy.h>/<stddef.h>/g|no export of libtoy.so.1 is declared
s/libraries.libtoy/libraries.libtypo/|no pinned package holds libtypo
s/opt-in/sometimes/|policy is one of
/it is a toy/d|policy opt-in needs a reason
s/a toy/a #toy/|without ; or #
s/UNSUPPORTED/TYPO/|nothing in libtoy.so.1 returns TYPO
s/behaves_otherwise/typo/|libtoy.so.1 does not export typo
s/behaves_otherwise/dropped/|libtoy.so.2 does not export dropped
s/libtoy.so.2/libtoy.so.1/|libtoy.so.1 is not the newer soname of any pair
s/libtoy.so.2/libtoy.so.9/|libtoy.so.9 is not the newer soname of any pair
/counts from one/d|a stated change needs a reason
s/from one/from #1/|without ; or #
END
}

@test "docs/compatibility.md has a row for each pair in conf/abi.ini, with its figures" {
    diff <(awk '
        /^\[/ { gsub(/[][]/, ""); pair = $1 " " $3 }
        /^; [0-9]+ removed/ { counts = $2 " " $4 }
        /^policy/ { policy = $3 }
        /^checked/ { print pair, policy, $3, counts }
    ' "$SOURCE/conf/abi.ini") <(
        grep '^| `lib' "$SOURCE/docs/compatibility.md" | cut -d'|' -f2-7 | tr -d '`|' |
            awk '{ $1 = $1; print }'
    )
}
