# @package _global_
# In the league: the greedy transition parser.
defaults:
  - override /model: transition

model: {beam: 1}
