#compdef barlease
# Completion for barlease(1), which finds the candidates itself.

local -a before candidates
local line word about
before=("${(@Q)words[1,CURRENT-1]}")
before=("${(@)before/#\~\//$HOME/}")

for line in ${(f)"$("${before[1]}" __complete "${(@)before[2,-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
  case $line in
    :files) compset -P '--[^=]#='; _files; return ;;
    :folders) compset -P '--[^=]#='; _files -/; return ;;
  esac
  word=${line%%$'\t'*}
  about=${line#*$'\t'}
  candidates+=("${word//:/\\:}${about:+:$about}")
done
_describe barlease candidates
