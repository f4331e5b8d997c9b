# Sentences with no annotation, for a component that needs no gold. Each split is a file, a folder or a pattern.
_target_: tagstruct.treebank.corpora.unlabelled.text
train: ???
dev: null  # null: hold out the last tenth of the training sentences
test: null
format: null  # text, lines or tokens; null: each file's suffix and first lines decide
