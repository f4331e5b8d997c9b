_target_: tagstruct.treebank.corpora.wsj_sample
root: null  # null: under $TAGSTRUCT_DATA, and downloaded if it is missing
