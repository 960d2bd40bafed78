# A fish completion. See completion.awk.
function rule(options) {
    rules = rules "complete -c " name " -n " quote(function_name "_is " $2) options "\n"
}

function option(flag) {
    if (flag ~ /^--/)
        return " -l " substr(flag, 3)
    return (length(flag) == 2 ? " -s " : " -o ") substr(flag, 2)
}

$1 == "usage" && !has_operands[$2] { rule(" -f") }

$1 == "command" || $1 == "word" { rule(" -a " quote($3) " -d " quote(first_sentence($4))) }

$1 == "flag" {
    options = $5 == "" ? "" : takes_file($5) ? " -r -F" : " -x"
    count = split($3, names, " ")
    for (i = 1; i <= count; i++)
        options = options option(names[i])
    if (choices($5) != "")
        options = options " -a " quote(choices($5))
    rule(options " -d " quote(first_sentence($4)))
}

END {
    for (i = 1; i <= command_count; i++)
        known = known " " quote(commands[i])
    print "function " function_name "_is"
    print "    set -l command " name
    print "    for word in (commandline -opc)[2..]"
    print "        contains -- \"$command $word\"" known "; or break"
    print "        set command \"$command $word\""
    print "    end"
    print "    test \"$command\" = \"$argv\""
    print "end"
    printf "%s", rules
}
