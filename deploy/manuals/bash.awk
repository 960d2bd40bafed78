# A bash completion. See completion.awk.
$1 == "command" || $1 == "word" { words[$2] = words[$2] " " $3 }

$1 == "flag" { flags[$2] = flags[$2] " " $3 }

$1 == "flag" && $5 != "" {
    count = split($3, names, " ")
    for (i = 1; i <= count; i++)
        values = values "    " quote($2 " " names[i]) ") words=" quote(choices($5)) \
            " files=" takes_file($5) " ;;\n"
}

END {
    for (i = 1; i <= command_count; i++)
        known = known (i > 1 ? "|" : "") quote(commands[i])
    print function_name "() {"
    print "    local command=" name " word words flags files current=$2 previous=$3"
    print "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do"
    print "        case \"$command $word\" in " known ") command+=\" $word\" ;; *) break ;; esac"
    print "    done"
    print "    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD-2]}"
    print "    case $command in"
    for (i = 1; i <= command_count; i++)
        print "    " quote(commands[i]) ") words=" quote(words[commands[i]]) \
            " flags=" quote(flags[commands[i]]) " files=" has_operands[commands[i]] " ;;"
    print "    esac"
    print "    [[ $current != -* ]] || words=$flags files=0"
    printf "    case \"$command $previous\" in\n%s    esac\n", values
    print "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\""
    print "        ((!files)) || compgen -f -- \"$current\")"
    print "}"
    print "complete -o filenames -F " function_name " " name
}
