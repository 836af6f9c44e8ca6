# A short run of each fuzzer from a fixed seed. For a long one: tests/fuzz/run DIR SECONDS

# fuzz TARGET RUNS
fuzz() {
    clang -fsanitize=fuzzer -x c -o /dev/null - <<<'int LLVMFuzzerTestOneInput() { return 0; }' ||
        skip "needs clang and libFuzzer"
    run "$BATS_TEST_DIRNAME/run" "$BATS_TEST_TMPDIR" 0 "$1" -seed=1 -reload=0 -runs="$2"
    echo "$output"
    [[ $status == 0 && $output == *"Done "*" runs"* ]]
}

@test "any bytes are safe to read as ELF, and what is accepted gets a sound alias" {
    fuzz elf 30000
}

@test "the windows on a large file show all of it" {
    fuzz strings 3000
}

@test "any bytes are safe to read as a fat binary" {
    fuzz fatbin 100000
}

@test "any bytes are safe to read as the loader's cache" {
    fuzz ldcache 100000
}

@test "any text is safe to read as rules" {
    fuzz rules 10000
}

@test "any bytes are safe to read as METADATA, RECORD or conda-meta" {
    fuzz metadata 30000
}
