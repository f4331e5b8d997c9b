# The span parser has templates only for the tokeniser and for function tags.
defaults: [common, functions]
