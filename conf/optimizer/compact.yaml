# AdamW for a network that starts from nothing: larger steps, and more decay.
defaults: [adamw, _self_]
lr: 3e-3
weight_decay: 0.05
