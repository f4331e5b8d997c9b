# AdamW for a network that starts from nothing: larger steps, and more decay.
defaults: [adamw, _self_]
lr: [4e-3, 4e-3, 3e-3]  # by the size of the treebank
weight_decay: [0.3, 0.3, 0.15, 0.05]
