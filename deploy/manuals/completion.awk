# What the three shells' writers share. They read every command's records (see read_help.awk).
BEGIN {
    FS = "\t"
    function_name = "_" name
    gsub(/-/, "_", function_name)
}

# In single quotes, which mean the same to all three once they hold no quote or backslash.
function quote(text,    parts, count, i) {
    gsub(/\\/, "", text)
    count = split(text, parts, "'")
    text = parts[1]
    for (i = 2; i <= count; i++)
        text = text "'\"'\"'" parts[i]
    return "'" text "'"
}

# The literal values in a placeholder such as auto|gpm or PATH|none, with spaces between.
function choices(placeholder,    parts, count, i, found) {
    count = split(placeholder, parts, "|")
    for (i = 1; i <= count; i++)
        if (parts[i] ~ /^[a-z0-9][-a-z0-9]*$/)
            found = found (found == "" ? "" : " ") parts[i]
    return found
}

function takes_file(placeholder) { return placeholder ~ /FILE|PATH|DIR|OUT|SCENARIO/ }

function first_sentence(text) {
    sub(/\.( .*)?$/, "", text)
    return text
}

$1 == "usage" {
    commands[++command_count] = $2
    has_operands[$2] = $3 ~ /FILE|-- COMMAND/
}
