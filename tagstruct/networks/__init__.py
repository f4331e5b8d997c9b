"""The parts of networks: pretrained transformers, the BiLSTM, CPU kernels, and scorers over vectors.

`transformers` is imported only when a model needs it.
"""
