"""Learning from more than one's own treebank: a source model, related treebanks, word lists, a teacher."""
