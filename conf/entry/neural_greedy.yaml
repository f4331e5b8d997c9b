# @package _global_
# In the league: the greedy transition parser over a pretrained encoder.
defaults:
  - override /model: transition
  - override /encoder: pretrained

model: {beam: 1}
