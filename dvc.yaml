# conf/ is the source of settings. params.yaml is made from it: do not edit that file.
# Each file in data/dvc/plan is a digest of the settings, code and files that one stage depends on.
stages:
  params:
    desc: Compose and check conf/. It always runs, and is how DVC learns of any edit.
    cmd: python -m pipeline.commands.repro params
    always_changed: true
    outs:
      - params.yaml: {cache: false, persist: true}
      - data/dvc/plan: {cache: false}

  download:
    cmd: python -m pipeline.commands.repro download
    deps: [data/dvc/plan/download]
    outs: [data/dvc/datasets]

  features:
    cmd: python -m pipeline.commands.repro features
    deps: [data/dvc/plan/features, data/dvc/datasets]
    outs: [data/dvc/features]

  train:
    cmd: python -m pipeline.commands.repro train
    deps: [data/dvc/plan/train, data/dvc/datasets, data/dvc/features]
    outs: [outputs/dvc/trained]

  evaluate:
    cmd: python -m pipeline.commands.repro evaluate
    deps: [data/dvc/plan/evaluate, data/dvc/datasets, data/dvc/features, outputs/dvc/trained]
    outs: [outputs/dvc/runs, outputs/dvc/summary]

  track:
    desc: Log what MLflow lacks. It always runs, as DVC knows nothing of what the store holds.
    cmd: python -m pipeline.commands.repro track
    always_changed: true
    deps: [outputs/dvc/runs, outputs/dvc/summary]
    params:
      - params.yaml:

metrics:
  - outputs/dvc/summary/metrics.json

plots:
  - outputs/dvc/summary/errors.csv:
      template: .dvc/plots/errors.json
      title: Error against iteration
      x: iteration
      y: error
  - outputs/dvc/summary/comparison.png
