"""The TAG parser of Carreras, Collins and Koo (2008). With one spine for every word, it is `mst2` too.

Where each idea of the paper is. A bare file name is in this folder. Other code is under tagstruct/.

    spines and adjunctions      grammar/derivation.py reads them off a tree, by grammar/heads.py
    the features                conf/features/tag.yaml has the templates, and features/linear.py scores them
    the dynamic program         charts/spinal/__init__.py has the recurrences, siblings and grandchildren too
    the first-order pruner      spines.py, arcs.py and labels.py, in that order; label_sets.py has a kernel
    its threshold               pipeline/candidates.py, with the values in conf/pruner/tag.yaml
    its training by EG          optim/eg.py
    the second-order parts      parts.py lists the siblings and grandchildren (the paper's grandparents)
    the full model              second_order.py, and ../chart_parser.py has its oracle
    the averaged perceptron     optim/perceptron.py and optim/averaging.py

conf/model/tag.yaml lists these stages in order. docs/model.md says where they depart from the paper.
"""
