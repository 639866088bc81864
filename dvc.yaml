# conf/ is the source of settings. params.yaml is made from it: do not edit that file.
stages:
  params:
    desc: Compose and check conf/. DVC itself composes it only for `dvc exp run`.
    cmd: python -m pipeline.repro params
    always_changed: true
    outs:
      - params.yaml: {cache: false, persist: true}
      - data/dvc/files.json: {cache: false}

  download:
    cmd: python -m pipeline.repro download
    deps:
      - data/dvc/files.json
      - pipeline/datasets
      - pipeline/stages/download.py
    params: [data]
    outs: [data/dvc/datasets]

  features:
    cmd: python -m pipeline.repro features
    deps:
      - data/dvc/datasets
      - pipeline/features
      - pipeline/parallel.py
      - pipeline/source.py
      - pipeline/stages/features.py
    params: [features, deskew, augment, validation]
    outs: [data/dvc/features]

  train:
    cmd: python -m pipeline.repro train
    deps:
      - data/dvc/features
      # The code in a run's fingerprint, and the code that makes the fingerprint.
      - pipeline/datasets
      - pipeline/features
      - pipeline/learners
      - pipeline/tasks
      - pipeline/transforms
      - pipeline/model.py
      - pipeline/pairs.py
      - pipeline/parallel.py
      - pipeline/source.py
      - pipeline/theory.py
      - pipeline/stages/features.py
      - pipeline/stages/train.py
      - pipeline/stages/evaluate.py
      - pipeline/grid.py
      - pipeline/runs.py
    params: [transform, standardize, model, task, pair, iterations, epochs, seed, repeats, train_size]
    outs: [outputs/dvc/trained]

  evaluate:
    cmd: python -m pipeline.repro evaluate
    deps:
      - data/dvc/datasets
      - data/dvc/features
      - outputs/dvc/trained
      - pipeline/plots
      - pipeline/stages/pictures.py
      - pipeline/stages/results.py
      - pipeline/stages/summary.py
      - pipeline/tables.py
      - pipeline/thinning.py
    params: [plots, separability, published, model, pair, iterations, seed, train_size]
    outs: [outputs/dvc/runs, outputs/dvc/summary]

  track:
    desc: Log what MLflow lacks. It always runs, as DVC knows nothing of what the store holds.
    cmd: python -m pipeline.repro track
    always_changed: true
    deps: [outputs/dvc/runs, outputs/dvc/summary]

metrics:
  - outputs/dvc/summary/metrics.json

plots:
  - outputs/dvc/summary/errors.csv:
      template: .dvc/plots/errors.json
      title: Error against iteration
      x: iteration
      y: error
  - outputs/dvc/summary/comparison.png
