# @package _global_
# The second-order dependency parser on the English Web Treebank.
defaults:
  - override /data: ewt
  - override /model: mst2

tags: given
pretrained: FacebookAI/roberta-base
