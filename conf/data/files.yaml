# Each split is a file, a folder, a glob pattern, or a list of them.
_target_: tagstruct.treebank.corpora.files
train: ???
dev: null  # null: hold out the last tenth of the training sentences
test: null
