# The command completes its own arguments, when COMP_LINE is set.
complete -o default -C elfwright elfwright
