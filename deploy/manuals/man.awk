# One command's records (see read_help.awk) as a man page.
BEGIN { FS = "\t" }

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    return text ~ /^\./ ? "\\&" text : text
}

function page(command) {
    gsub(/ /, "-", command)
    return roff(command)
}

function add(line) { body = body line "\n" }

function see(command) { others = others (others == "" ? "" : " ,\n") ".BR " page(command) " (1)" }

$1 == "usage" {
    parent = title = $2
    usage = $3
    if (sub(/ [^ ]+$/, "", parent))
        see(parent)
}

$1 == "text" && $3 == "" { new_paragraph = body != "" }

$1 == "text" && $3 != "" {
    if (new_paragraph)
        add(".PP")
    new_paragraph = 0
    add(roff($3))
    prose = prose $3 " "
}

$1 == "heading" {
    add(".SH " toupper($3))
    new_paragraph = 0
}

$1 == "example" { add(".EX\n" roff($3) "\n.EE") }

$1 == "command" { see($2 " " $3) }

$1 == "command" || $1 == "word" || $1 == "flag" {
    term = roff($3)
    gsub(/ /, "\\fR, \\fB", term)
    add(".TP\n\\fB" term "\\fR" ($5 == "" ? "" : " \\fI" roff($5) "\\fR"))
    add(roff($4))
    if ($6 != "")
        add("Variable:\n.BR " $6 " .")
}

END {
    sub(/[.:] .*/, "", prose)
    print ".TH " page(toupper(title)) " 1 \"\" \"warpgauge " version "\""
    print ".SH NAME\n" page(title) " \\- " roff(prose)
    print ".SH SYNOPSIS\n" roff(usage)
    printf ".SH DESCRIPTION\n%s", body
    if (others != "")
        print ".SH SEE ALSO\n" others
}
