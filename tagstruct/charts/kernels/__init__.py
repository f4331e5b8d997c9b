"""What the kernels of all dense charts share.

A chart's `cpu.py` describes one sentence: how to load its scores, its inside and outside passes, and the
rules that build each item (`sentence.Sentence`). Everything else is written once, here:

    simd      arithmetic on eight items at a time, in any semiring
    walks     from a filled chart to its k best structures, or to samples
    jobs      the steps that each of those takes on one sentence
    trees     whether given heads are a tree
    host      batches, threads, and what to do when float64's range runs out

`tiles` does the like for the Triton kernels, in each chart's `cuda.py`.
"""
