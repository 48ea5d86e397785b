#compdef spile
# Zsh completion for spile, which itself names the candidates.
local -a candidates=(${(f)"$(spile --complete "${(@)words[2,CURRENT]}" 2> /dev/null)"})
candidates=("${(@)candidates/$'\t'/:}")
_describe spile candidates || _files
