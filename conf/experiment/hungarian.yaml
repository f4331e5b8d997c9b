# @package _global_
# The second-order dependency parser on the Szeged treebank.
defaults:
  - override /data: hungarian
  - override /model: mst2

tags: given
