# @package _global_
defaults:
  - override /model: mst2

data:
  _target_: tagstruct.treebank.corpora.ewt
  root: null  # null: under $TAGSTRUCT_DATA, and downloaded if it is missing
