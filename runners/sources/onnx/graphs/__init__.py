"""The small graphs of `explore` and `fusion`: their models, their answers, and how they shrink."""
