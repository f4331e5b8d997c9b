# @package _global_
# In the league: mst2, guided by a transition parser.
defaults:
  - override /model: mst2
  - override /stack: transition
