"""The words, symbols and commands in which pages show what the rules have judged. Free of Django."""
