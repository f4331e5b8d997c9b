# The biaffine parser has templates only for the tokeniser.
defaults: [common]
