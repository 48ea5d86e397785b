# Fish completion for spile, which itself names the candidates.
function __spile_candidates
    set -l typed (commandline --cut-at-cursor --current-token)
    spile --complete (commandline --cut-at-cursor --current-process --tokenize)[2..] "$typed" 2>/dev/null
end
complete --command spile --condition 'count (__spile_candidates) >/dev/null' --no-files --arguments '(__spile_candidates)'
