# Bash completion for spile, which itself names the candidates. Without any, Bash offers files.
_spile() {
  mapfile -t COMPREPLY < <(spile --complete "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2> /dev/null)
  COMPREPLY=("${COMPREPLY[@]%%$'\t'*}")
}
complete -o default -F _spile spile
