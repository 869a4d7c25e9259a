"""What an op's owner promises, and the rules that a run and the server both hold it to."""
