# @package _global_
# The sequence labeller on the chunks of CoNLL 2000, from words and the task's own tags.
defaults:
  - override /data: conll2000
  - override /model: chain

pretrained: FacebookAI/roberta-base
