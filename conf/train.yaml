# What `python -m tagstruct.train` reads. docs/config.md explains every key.
defaults:
  - optimizer: margin
  - model: tag  # after the optimizer, so that it may choose another
  - data: demo  # after the model, so that it may choose another
  - features: ${model}
  - tagger: default
  - pruner: ${model}
  - optimizer@tagger.optimizer: adagrad
  - optimizer@pruner.optimizer: eg
  - logger: local
  - _self_
  - encoder: none
  - stack: none
  - rerank: none
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

output: outputs/${oc.select:data.treebank,${hydra:runtime.choices.data}}
overwrite: false  # replace a finished model that had another config
cache: default    # where finished stages and checkpoints go: a folder, or null to keep none
seed: 0
threads: null     # null: all cores
device: cpu
backend: null     # numba, tensor or triton; null follows the device
tags: predicted   # or given
pretrained: FacebookAI/xlm-roberta-base  # what encoder.name is by default; a recipe may name another
init: null        # a saved network to go on from
teacher: null     # a model, to parse data.unlabelled for this one to learn from; null trains one
student:
  teacher_settings: [encoder=pretrained]  # for a teacher that this job trains
  format: null    # of data.unlabelled, as in `parse --from`
  parsed: false   # whether data.unlabelled has a teacher's parses already
  gold_weight: 1  # how many times a pass visits each of the treebank's own sentences
  variants: {unpunctuated: 0.0, terse: 0.0, imperative: 0.0}  # shares of the teacher's sentences to add so
card:             # what `tagstruct info` says of the model, beside what training records
  language: null  # such as fr
  licence: null   # such as cc-by-sa-4.0
  notes: null     # credits, limits and the like
data:             # the arguments of its _target_; columns, more, related, lexicon, unlabelled and folds may be added
  encoding: utf-8
  skip_bad: false
  lemma_leaves: false
  spaced_words: false
  function_separator: null
tokeniser: {passes: [6, 4, 3], batch_tokens: [1000, 2000]}  # these two learn with tagger.optimizer
functions: {passes: 4, batch_tokens: 500}
grammar:
  heads: collins  # or induced, or a file of rules

hydra:
  run: {dir: .}
  sweep: {dir: "${output}", subdir: .}
  callbacks:
    sweep_start: {_target_: tagstruct.training.config.overrides.SweepStart}
  output_subdir: null
  job: {name: train, chdir: false}
  help:
    app_name: tagstruct train
    template: |
      Train a model:  python -m tagstruct.train [-m] [KEY=VALUE ...]

        +experiment=wsj_sample                  a recipe for a named corpus
        data=files data.train=A data.dev=B      your own treebank
        model=mst2 optimizer=perceptron         one option of a group
        -m pruner.alpha=1e-2,1e-3               a sweep
        --plan                                  print the components and how each learns, and stop
        --cfg job                               print every key and its value, and stop
        --config-dir FOLDER                     also look in FOLDER for options and experiments

      Groups and their options:

      $APP_CONFIG_GROUPS
