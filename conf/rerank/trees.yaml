# @package _global_
# After the parser, a linear model of whole trees, which learns from the parser's jackknifed output.
defaults:
  - /features/reranker@features
  - /features/arc_pruners@rerank.features
  - /optimizer@rerank.phrases.optimizer: margin
  - /optimizer@rerank.dependencies.optimizer: margin
  - _self_

rerank:
  phrases:
    k: 200      # the trees that the parser hands on
    trust: 0.6  # the weight of their log-probabilities
    folds: 6    # of the parser's jackknife
    passes: 3
    batch_tokens: [200, 200, 400]
    optimizer: {lr: 0.012, cost: 0.5, floor: 3e-3}
  dependencies:
    k: 16
    trust: 0.4
    folds: [4, 4, 3]  # by the size of the treebank
    passes: [4, 3, 2]
    batch_tokens: [200, 200, 400]
    optimizer: {lr: 0.03, cost: 2.0}
  pruner:  # for the pruner of crossing arcs
    passes: ${pruner.passes}
    batch_tokens: ${pruner.batch_tokens}
    folds: ${pruner.folds}
    optimizer: ${pruner.optimizer}

features:
  real_arcs: ${rerank.features.arcs}
  real_labels: ${rerank.features.labels}

model:
  components:
    full:
      shortlist: ${rerank.${model.formalism}.k}
      folds: ${rerank.${model.formalism}.folds}
    lowering: {type: lowering, when: dependencies, settings: rerank.pruner}
    real_arcs: {type: real_arcs, when: dependencies, settings: rerank.pruner, cap: 8}
    real_labels: {type: real_labels, when: dependencies, settings: rerank.pruner, cap: 12}
    first_parse: {type: hints, when: dependencies, settings: rerank.pruner}
    dependency_reranker:
      {type: dependency_reranker, when: dependencies, settings: rerank.dependencies, trust: "${rerank.dependencies.trust}"}
    phrase_reranker:
      {type: phrase_reranker, when: phrases, settings: rerank.phrases, trust: "${rerank.phrases.trust}"}
