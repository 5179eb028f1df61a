# shellcheck shell=bash
# Completion for barlease(1), which finds the candidates itself.

_barlease() {
  local line=${COMP_LINE:0:COMP_POINT} words=() word i
  # Bash splits "cuda:0" and "--access=read" too, so join what no blank parts.
  for ((i = 0; i <= COMP_CWORD; i++)); do
    if ((i == 0)) || [[ $line == [[:blank:]]* ]]; then words+=(""); fi
    line=${line#"${line%%[![:blank:]]*}"}
    word=${line:0:${#COMP_WORDS[i]}}
    line=${line:${#word}}
    words[-1]+=${word//[\"\'\\]/}
  done
  words=("${words[@]/#\~\//$HOME/}")

  # Of the last word, bash replaces only $2.
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r word _; do
    case $word in
      :files) compopt -o default ;;
      :folders) compopt -o dirnames ;;
      *) COMPREPLY+=("${word#"$kept"}") ;;
    esac
  done < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
}

complete -F _barlease barlease
