# @package _global_
defaults:
  - override /model: chain

data:
  _target_: tagstruct.treebank.corpora.conll2000
  root: null  # null: under $TAGSTRUCT_DATA, and downloaded if it is missing
