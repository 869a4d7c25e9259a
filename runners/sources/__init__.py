"""Where cases come from. A source gives, for an op and a type, a program, inputs and expected outputs."""
