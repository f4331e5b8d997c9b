_target_: tagstruct.treebank.corpora.demo
