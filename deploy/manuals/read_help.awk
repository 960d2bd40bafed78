# Turns one --help into records: a kind, the command, and the kind's fields, with tabs between.
#   usage, text, heading, example   LINE
#   command, word                   NAME  MEANING     (a command has a --help of its own)
#   flag                            NAMES MEANING PLACEHOLDER VARIABLE
BEGIN { OFS = "\t" }

function fail(why) {
    printf "%s --help, line %d: %s: %s\n", command, NR, why, $0 > "/dev/stderr"
    exit 1
}

function flush() {
    if (kind != "")
        print kind, command, names, meaning, placeholder, variable
    kind = names = meaning = placeholder = variable = ""
}

# Takes the first match of the pattern, which is anchored, off the line.
function take(pattern,    taken) {
    if (!match(rest, pattern))
        return ""
    taken = substr(rest, 1, RLENGTH)
    rest = substr(rest, RLENGTH + 1)
    gsub(/^[ ,]+|[ ,]+$/, "", taken)
    return taken
}

function read_flag(    name) {
    kind = "flag"
    while ((name = take("^,? *--?[A-Za-z][-A-Za-z0-9_]*")) != "")
        names = names (names == "" ? "" : " ") name
    if (names == "")
        fail("not a flag")
    placeholder = take("^ [^ ]+")
    variable = take("^ +\\[\\$[A-Z0-9_]+\\]")
    gsub(/[][$]/, "", variable)
    meaning = take("^.*")
}

NR == 1 {
    if (!sub(/^Usage: /, ""))
        fail("no usage")
    print "usage", command, $0
    next
}

/^[A-Z][a-z]+:$/ {
    flush()
    heading = substr($0, 1, length($0) - 1)
    print "heading", command, heading
    next
}

heading ~ /^Examples?$/ && sub(/^  /, "") {
    print "example", command, $0
    next
}

heading != "" && /^ +-/ {
    flush()
    rest = $0
    read_flag()
    next
}

kind != "" && sub(/^    +/, "") {
    meaning = meaning (meaning == "" ? "" : " ") $0
    next
}

heading != "" && /^  [^ ]/ {
    flush()
    kind = heading == "Commands" || heading == "Verbs" ? "command" : "word"
    rest = $0
    names = take("^ +[^ ]+")
    meaning = take("^.*")
    next
}

{
    flush()
    print "text", command, $0
}

END { flush() }
