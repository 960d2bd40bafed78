# A zsh completion. See completion.awk.
function plain(text) {
    gsub(/[][]/, "", text)
    return first_sentence(text)
}

function action(placeholder) {
    if (takes_file(placeholder))
        return "_files"
    return choices(placeholder) == "" ? " " : "(" choices(placeholder) ")"
}

$1 == "command" || $1 == "word" { words[$2] = words[$2] " " quote($3 ":" plain($4)) }

$1 == "flag" {
    label = $5
    gsub(/:/, " ", label)
    count = split($3, names, " ")
    for (i = 1; i <= count; i++)
        flags[$2] = flags[$2] "\n        " quote(names[i] ($5 != "" && names[i] ~ /^--/ ? "=" : "") \
            "[" plain($4) "]" ($5 == "" ? "" : ":" label ":" action($5)))
}

END {
    for (i = 1; i <= command_count; i++)
        known = known (i > 1 ? "|" : "") quote(commands[i])
    print "#compdef " name
    print "local command=" name
    print "local -a nouns specs"
    print "while ((CURRENT > 2)); do"
    print "    case \"$command $words[2]\" in " known ") ;; *) break ;; esac"
    print "    command+=\" $words[2]\""
    print "    shift words"
    print "    ((CURRENT--))"
    print "done"
    print "case $command in"
    for (i = 1; i <= command_count; i++) {
        command = commands[i]
        print quote(command) ")\n    nouns=(" words[command] ")"
        print "    specs=(" flags[command] (has_operands[command] ? " '*:file:_files'" : "") ") ;;"
    }
    print "esac"
    print "(($#nouns)) && specs+=('1: :{_describe word nouns}')"
    print "_arguments : $specs"
}
