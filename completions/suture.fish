complete --keep-order --exclusive --command suture --arguments "(SUTURE_COMPLETE=fish suture -- (commandline --current-process --tokenize --cut-at-cursor) (commandline --current-token))"
