pair: 1v5
standardize: false
iterations: 1000
seed: 0
train_size: null
task: pairs
epochs: null
repeats: 1
pick: mistake
init: zeros
readout: last
deskew: false
augment: 0
validation: 0
folds: 0
select: []
metrics: {}
separability: false
published: {}
plots:
  gallery: auto
  replay: 0
  formats:
  - png
tracking:
  experiment: pocketline
  log_model: false
  tags: {}
  note: null
force: false
dry_run: false
features:
  name: textbook
transform:
  name: none
model:
  pla:
    pick: mistake
    init: zeros
    readout: last
    margin: 0
  pocket:
    pick: mistake
    init: zeros
    margin: 0
data:
  name: usps
