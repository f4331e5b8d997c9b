# The line with which every model starts. It is left out if the treebank has no raw text.
tokeniser: {type: tokeniser, settings: tokeniser}
