# @package _global_
# The TAG parser on the CRAFT corpus of biomedical articles.
defaults:
  - override /data: craft
