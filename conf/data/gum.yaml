_target_: tagstruct.treebank.corpora.gum
root: null  # null: under $TAGSTRUCT_DATA, and downloaded if it is missing
