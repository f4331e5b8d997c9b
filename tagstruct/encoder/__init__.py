"""Pretrained transformers as a source of word vectors. `transformers` is imported only when one is used."""
