# shellcheck shell=bash disable=SC2154 # Variables from bats's `run`.
# The oracle: what `cudashim check` says of an environment is compared with what happens when its
# packages are really used. No test states the verdict that it expects.

load ../real/common
load ../programs/reach

# oracle DISTRIBUTION
# Prints ok, rescued or broken. What the package said goes to standard error.
oracle() {
    local use=("${ACTIVE[@]}" "${PROBE[@]}" "${REACH[$1]:?no code reaches $1}")
    if sandbox "${use[@]}" >&2; then
        shimmed "${use[@]}" >&2 || {
            echo "the preload breaks $1" >&2
            return 1
        }
        echo ok
    elif shimmed "${use[@]}" >&2; then
        echo rescued
    else
        echo broken
    fi
}

# Whether a report agrees with $seen, which maps distributions to what the oracle saw. A warning
# says only that the package loads, and an overall warning leaves the verdict to the packages.
# shellcheck disable=SC2016 # For jq.
DISAGREEMENTS='
def worst: max_by({rescued: 1, broken: 2}[.] // 0) // "ok";
def agrees($truth): . == $truth or (. == "warning" and $truth != "broken");
(.packages // [] | map({key: (.name | ascii_downcase | gsub("[_.]"; "-")), value: .status})
    | from_entries) as $said
| ([$seen[]] | worst) as $truth
| (if .status == "fine" then "ok"
   elif .status != "warning" then .status
   else [$said | to_entries[] | if .value == "warning" then $seen[.key] // "ok" else .value end]
        | worst end
    | select(. != $truth) | "the environment is \($truth), but check says \(.)"),
  ($seen | to_entries[] | .value as $truth | select($said[.key] | agrees($truth) | not)
    | "\(.key) is \($truth), but check says \($said[.key] // "nothing")")'

# judge DISTRIBUTION...
# Uses each in a process of its own, on a machine that has a driver, and compares with `check`.
judge() {
    local name verdict seen={}
    [[ -e $ROOT/sys/module/nvidia ]] || working_driver
    for name; do
        verdict=$(oracle "$name")
        seen=$(jq -c --arg name "$name" --arg verdict "$verdict" '.[$name] = $verdict' <<<"$seen")
    done
    echo "# oracle: $seen" >&3

    sandbox "${ACTIVE[@]}" "$CUDASHIM" check || true
    run --separate-stderr sandbox "${ACTIVE[@]}" "$CUDASHIM" check --json
    local report=$output code=$status
    succeeds jq -r --argjson seen "$seen" "$DISAGREEMENTS" <<<"$report"
    [ "$output" = "" ]
    if contains "$seen" '"broken"'; then ((code == 1)); else ((code == 0)); fi
}
