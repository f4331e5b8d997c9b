# @package _global_
# The TAG parser on the licensed Penn Treebank: sections 02-21, 22 and 23.
defaults:
  - override /data: wsj_full

pretrained: FacebookAI/roberta-base
pruner: {floor: 1e-3}  # to save time and memory on a large treebank
