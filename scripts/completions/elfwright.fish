# The command completes its own arguments, when COMP_LINE is set.
complete --command elfwright --arguments '(env COMP_LINE=(commandline --current-process --cut-at-cursor) elfwright)'
