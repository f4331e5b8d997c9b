# @package _global_
# Any Universal Dependencies treebank, by a name such as French-Sequoia.
defaults:
  - override /model: mst2

data:
  _target_: tagstruct.treebank.corpora.ud
  treebank: ???
  root: null  # null: under $TAGSTRUCT_DATA, and downloaded if it is missing
