# @package _global_
# The TAG parser on the GUM corpus: English of many genres, whose trees are a parser's output.
defaults:
  - override /data: gum

pretrained: FacebookAI/roberta-base
pruner: {floor: 1e-3}  # to save time and memory on a large treebank
