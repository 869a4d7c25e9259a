"""Each runtime's own tensor objects. Reproductions copy these files, so they import nothing of ours."""
