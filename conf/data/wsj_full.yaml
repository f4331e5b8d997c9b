_target_: tagstruct.treebank.corpora.wsj_full
root: null  # null: $PTB_ROOT
train: 02-21
dev: "22"
test: "23"
