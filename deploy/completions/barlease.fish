# Completion for barlease(1), which finds the candidates itself.

function __barlease_complete
    set -l words (commandline --current-process --tokenize --cut-at-cursor | string replace -r '^~/' "$HOME/")
    set -l typed (commandline --current-token --cut-at-cursor)
    set -l plain (string unescape -- "$typed")
    set -l answer ($words[1] __complete $words[2..] "$plain" 2>/dev/null)
    set -l option (string match -r -- '^--[^=]*=' "$typed")
    set -l path (string replace -r -- '^--[^=]*=' '' "$typed")
    switch "$answer[1]"
        case :files
            set answer "$option"(__fish_complete_path "$path")
        case :folders
            set answer "$option"(__fish_complete_directories "$path")
    end
    string join \n -- $answer
end

complete --command barlease --no-files --arguments '(__barlease_complete)'
