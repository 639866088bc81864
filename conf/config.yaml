# The default settings. A preset (experiment) beats this file, and the command line beats both.
defaults:
  - _self_
  - transform: none
  - model: [pla, pocket]
  - data: usps
  - experiment: null

# Each data set brings a pair, features and standardize that suit it; fallback.yaml has the rest.
# To beat them, write your own here. Features go in the list above, as in `- features: raw`.
# pair: all          # or 4v9, whose first class is +1, or 1vrest
# standardize: true  # give each feature mean 0 and variance 1 on the run's training rows

# Any setting or option takes one value or a list, and one job runs the whole grid.
iterations: 1000
seed: 0
train_size: null   # train on this many rows, drawn by the seed

task: pairs        # pairs: a binary run for each pair; ovo, ovr: one run over all classes
epochs: null       # a budget in passes over the training rows, in place of iterations
repeats: 1         # summarise this many seeds, counting up from seed, in one run
pick: mistake      # a random mistake; or any: a random point; cyclic: the next; shuffle: by epochs
init: zeros        # or regression: start the walk from least squares
readout: last      # which weights a rule reports; or pocket, or average

deskew: false      # stand slanted images upright
augment: 0         # add this many distorted copies of each training image
validation: 0      # hold out this fraction of the training set, and log E_val
folds: 0           # cross-validate on this many folds, or loo, and log E_cv
select: []         # the keys whose listed values compete by E_cv or E_val; only the winner is tested

metrics: {}          # your own, as in +metrics.NAME=module.function
separability: false  # ask a linear program whether any weights get every training row right
published: {}        # figures to set beside ours; see experiment/lecture.yaml

plots:
  gallery: auto    # features.png, misclassified.png and seeds.png; auto is for up to 10 runs
  replay: 0        # draw the boundary at this many iterations, for MLflow's slider and a GIF
  formats: [png]   # also pdf and svg

tracking:
  experiment: ${oc.env:MLFLOW_EXPERIMENT_NAME,pocketline}
  log_model: false # also log each run's model as an MLflow model
  tags: {}         # your own, as in +tracking.tags.paper=draft
  note: null

force: false       # repeat runs that have already finished, from the data on
dry_run: false     # list what would run and what is done, and stop

hydra:
  output_subdir: null
  sweep:
    dir: ${oc.env:POCKETLINE_ROOT,.}/outputs/launcher/${now:%Y-%m-%d_%H-%M-%S_%f}
  run:
    dir: .
  job_logging:
    root:
      level: WARNING
      handlers: [console]
    handlers:
      file:
        delay: true
  help:
    template: |-
      -m sweeps any key, --dry-run lists the work, --force repeats finished runs, and --hydra-help
      lists Hydra's flags.
      For example: pocketline pair=[1v5,4v9] model=pocket iterations=[100,1000]

      == Choices ==

      $APP_CONFIG_GROUPS
      == Settings ==

      $CONFIG
