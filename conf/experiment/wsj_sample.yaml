# @package _global_
# The TAG parser on NLTK's free sample of the Penn Treebank.
defaults:
  - override /data: wsj_sample

pretrained: FacebookAI/roberta-base
