"""From a treebank to a trained parser."""
