# @package _global_
# The TAG parser on the CRAFT corpus of biomedical articles.
defaults:
  - override /data: craft

pretrained: FacebookAI/roberta-base
pruner: {floor: 1e-3}  # to save time and memory on a large treebank
