# @package _global_
# The second-order dependency parser on the CoNLL 2007 Basque treebank.
defaults:
  - override /data: basque
  - override /model: mst2

tags: given
