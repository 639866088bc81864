"""A user's study, written as the manual of 8d2ae0c says, and the commands that are run in it."""

from importlib.util import find_spec

import numpy as np
from sklearn.datasets import load_digits

RULES = """
import numpy as np
import pipeline

@pipeline.rule
def relax(s: float, xx: float, t: int, *, rate: float) -> float:
    return rate * (1 - s) / xx if s < 1 else 0.0

def sigmoid(signal):
    return np.exp(-np.logaddexp(0, -signal))

@pipeline.rule(probability=sigmoid)
def pegasos(s: float, xx: float, t: int, *, decay: float):
    rate = 1 / (decay * (t + 2))
    return (rate if s < 1 else 0.0), 1 - rate * decay

@pipeline.rule
def like_pla(s: float, xx: float, t: int) -> float:
    return 0.5 if s <= 0 else 0.0
"""
CENTROID = """
from pipeline.learners.history import Steps
from pipeline.learners.problem import Problem

FULL_BATCH = True
ITERATIVE = False

def learn(problem: Problem, *, shift: float) -> Steps:
    X, y = problem.points.X, problem.points.y
    plus, minus = X[y > 0].mean(axis=0), X[y < 0].mean(axis=0)
    w = plus - minus
    w[0] = shift - w @ (plus + minus) / 2
    return Steps.solved(w)
"""
DESCENT = """
import numpy as np
from pipeline.learners.history import Steps

FITS_REAL_TARGETS = True

def learn(problem, *, rate: float):
    X, y = problem.points.X, problem.points.y
    rng = np.random.default_rng(problem.seed)
    weights = [np.zeros(X.shape[1])]
    changes = list(range(0, problem.iterations + 1, 3))
    for _ in changes[1:]:
        i = rng.integers(len(X))
        w = weights[-1]
        weights.append(w + rate * (y[i] - w @ X[i]) * X[i] / (X[i] @ X[i]))
    return Steps(np.array(weights), np.array(changes), problem.iterations, False)
"""
NEAREST_MEAN = """
import numpy as np

FULL_BATCH = True
ITERATIVE = False

def fit(classes, *, power: float):
    problems = classes.binary_problems()
    plus = [points.X[points.y > 0].mean(axis=0) for points in problems]
    minus = [points.X[points.y < 0].mean(axis=0) for points in problems]
    return {"plus": np.array(plus), "minus": np.array(minus), "power": np.array(power)}

def restore(arrays):
    def distances(X, means):
        return (np.abs(X[:, None] - means) ** arrays["power"]).sum(axis=2)

    return lambda X: distances(X, arrays["minus"]) - distances(X, arrays["plus"])
"""
PARTS = """
import numpy as np

def profile(images, *, power: float):
    return ((images + 1) / 2).mean(axis=2) ** power

def squares(X, *, scale: float):
    return np.column_stack([X, scale * X**2])

def mean_signal(y, signal):
    return float(np.mean(signal))

def mean_target(y, signal):
    return float(np.mean(y))
"""
BLOBS = """
import numpy as np

SYNTHETIC = True

def rows(*, seed: int, spread: float):
    rng = np.random.default_rng(seed)
    y = np.arange(240) % 3
    X = np.eye(3)[y] + spread * rng.normal(size=(240, 3))
    names = np.array(["ash", "elm", "oak"])[y]
    return X[:120], names[:120], X[120:], names[120:]
"""
MODULES = {
    "rules": RULES,
    "centroid": CENTROID,
    "descent": DESCENT,
    "nearest_mean": NEAREST_MEAN,
    "parts": PARTS,
    "blobs": BLOBS,
}
MODELS = {
    "relax": "_target_: rules.relax, rate: 1.5",
    "pegasos": "_target_: rules.pegasos, decay: 0.1",
    "like_pla": "_target_: rules.like_pla",
    "centroid": "_target_: centroid.learn, shift: 0",
    "descent": "_target_: descent.learn, rate: 0.5",
    "nearest_mean": "_target_: nearest_mean, power: 1.5",
    "knn": "_target_: sklearn.neighbors.KNeighborsClassifier, n_neighbors: 3",
    "forest": "_target_: sklearn.ensemble.RandomForestClassifier, n_estimators: 3",
    "lda": "_target_: sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
    "lasso": "_target_: sklearn.linear_model.Lasso, alpha: 0.1",
}
CHOICES = {
    "features/profile": "_target_: parts.profile, power: 0.5",
    "transform/squares": "_target_: parts.squares, scale: 0.5",
    "transform/pca": "_target_: sklearn.decomposition.PCA, n_components: 5, svd_solver: full",
    "data/blobs": "_target_: blobs.rows, seed: 1, spread: 0.8",
}

PLANE = "data=digits pair=3v8 iterations=60"
"""Two features, on which no line separates the classes, so that no walk ends early."""
PIXELS = "data=digits pair=3v8 features=raw iterations=300"
"""64 features, on which a line does."""
DIGITS = "data=digits iterations=60"
LOANS = "data=table data.train=loans.csv iterations=60"
PRICES = "data=table data.train=prices.csv iterations=60"
BLOB_ROWS = "data=blobs features=raw iterations=60"
PICKS = "pick=[mistake,any,cyclic,shuffle]"
METRICS = "+metrics.signal=parts.mean_signal +metrics.target=parts.mean_target"

HELD = {
    # Learners
    "built-in learners": (
        f"{PLANE} model=[pla,pocket,ratchet,averaged,sgd,passive_aggressive,regression,logistic,"
        "exact,svm] separability=true"
    ),
    "built-in learners on pixels": (
        f"{PIXELS} model=[pla,pocket,ratchet,sgd,passive_aggressive,regression,logistic,svm] "
        "separability=true"
    ),
    "own learners": f"{PLANE} model=[relax,centroid,descent,nearest_mean,knn,forest,lda]",
    "own learners on pixels": f"{PIXELS} model=[relax,like_pla,centroid,descent,nearest_mean,knn]",
    "margins": f"{PLANE} model=[pla,averaged] model.pla.margin=2 model.averaged.margin=2",
    "kernels": f"{PIXELS} model=svm model.svm.kernel=[poly,linear] model.svm.C=1",
    "tolerance": f"{PLANE} model=sgd pick=shuffle iterations=20000 model.sgd.tolerance=0.05",
    "many features": f"{PIXELS} features=gradients model=[pla,pocket,logistic] seed=4",
    "long walks": f"{PLANE} model=[pla,pocket] iterations=12000",
    # Picks, readouts, starts and budgets
    "picks and readouts": f"{PLANE} model=[pla,relax] {PICKS} readout=[last,pocket,average] seed=1",
    "picks on pixels": f"{PIXELS} model=[pla,pocket,passive_aggressive] {PICKS} seed=1",
    "averaging on pixels": f"{PIXELS} model=averaged {PICKS} iterations=20",
    "a rule with keep": f"{PLANE} model=pegasos pick=[any,cyclic,shuffle] readout=[last,average]",
    "a rule like PLA": f"{PLANE} model=like_pla pick=[any,cyclic]",
    "init": f"{PLANE} model=[pla,pocket,ratchet,averaged,relax] init=regression",
    "budgets": f"{PLANE} model=[pocket,logistic,descent] iterations=[0,2,25] seed=2",
    "epochs": "data=digits pair=3v8 model=[pla,logistic] pick=shuffle epochs=[1,2]",
    # Tasks
    "pairs": f"{DIGITS} pair=[4v9,9v4,5vrest] model=[pocket,regression]",
    "all classes": (
        f"{DIGITS} task=[ovo,ovr] features=raw model=[pla,pocket,regression,svm,relax,knn]"
    ),
    "all classes, averaged": f"{DIGITS} task=ovr model=averaged pick=shuffle epochs=1",
    "three classes": (
        f"{BLOB_ROWS} task=[ovo,ovr] "
        "model=[averaged,ratchet,sgd,logistic,centroid,descent,nearest_mean,forest]"
    ),
    # Features and transforms
    "features": f"{PLANE} features=[gradients,profile] deskew=[false,true] model=regression",
    "transforms": (
        f"{PLANE} transform=[poly,legendre,fourier,squares] standardize=[false,true] model=pocket"
    ),
    "a transformer": f"{PIXELS} transform=pca model=[pocket,svm] folds=3",
    "augment": f"{PLANE} augment=2 model=[pocket,regression] folds=3",
    "augment and validation": f"{PIXELS} augment=1 validation=0.2 model=pla",
    # Kinds of data
    "a table": f"{LOANS} model=[pla,pocket,averaged,logistic,svm,forest] folds=3",
    "a table's options": f"{LOANS} data.missing=drop standardize=false model=regression",
    "a table split by the seed": f"{LOANS} data.seed=null repeats=3 model=[pocket,regression]",
    "a real target": f"{PRICES} model=[regression,descent,lasso] folds=3 {METRICS}",
    "a real target, chosen": (
        f"{PRICES} model=regression model.regression.ridge=[0.1,10,1000] folds=loo "
        "select=[model.regression.ridge]"
    ),
    "separable": "data=separable data.test_size=200 model=[pla,pocket] repeats=4",
    "noisy": "data=noisy data.test_size=200 iterations=60 model=[pocket,averaged] seed=[0,1]",
    "circle": "data=circle data.test_size=200 data.seed=3 transform=poly model=[pla,regression]",
    "a data function": f"{BLOB_ROWS} pair=all model=[pocket,regression]",
    "a data function by the seed": f"{BLOB_ROWS} data.seed=null repeats=3 task=ovo model=pla",
    # Held-out rows, seeds and metrics
    "folds": f"{PLANE} folds=4 model=[pla,averaged,logistic,relax,knn] standardize=[false,true]",
    "leave one out": f"{PLANE} folds=loo train_size=30 model=[regression,pocket,centroid]",
    "validation": f"{PLANE} validation=0.25 model=[pocket,logistic,svm]",
    "held out, all classes": f"{BLOB_ROWS} task=[ovo,ovr] folds=[0,3] validation=0.2 model=pocket",
    "select by folds": (
        f"{DIGITS} pair=[3v8,4v9] model=pocket model.pocket.margin=[0,1,5] iterations=[10,40] "
        "folds=3 repeats=2 select=[model.pocket.margin,iterations]"
    ),
    "select by validation": (
        f"{PLANE} features=[textbook,raw] model=[pocket,regression] standardize=[false,true] "
        "validation=0.2 select=[features,model,standardize]"
    ),
    "repeats": f"{PLANE} repeats=5 model=[pla,pocket,averaged,sgd,regression,forest] seed=10",
    "repeats that end early": f"{PIXELS} repeats=4 model=[pla,pocket] seed=10",
    "train_size": f"{PLANE} train_size=[40,100] repeats=3 model=[pocket,regression]",
    "own metrics": (
        f"{PLANE} {METRICS} model=[pocket,svm] task=[pairs,ovr] iterations=50 model.svm.C=3"
    ),
    "a logged model": f"{PIXELS} model=pocket seed=6 tracking.log_model=true",
}
"""Commands whose results must all stay as they were released."""

if find_spec("torch"):
    HELD["the CNN"] = f"{PIXELS} model=cnn iterations=3 model.cnn.kernels=[3] model.cnn.channels=2"

MENDED = {
    "averaging that ends early": f"{PIXELS} model=averaged seed=7",
    "averaging that ends early, all classes": (
        f"{DIGITS} task=ovo features=raw model=pla readout=average"
    ),
    "keep under pick=mistake": f"{PIXELS} model=pegasos",
    "a rule like PLA on two features": f"{PLANE} model=like_pla",
    "logistic folds cut short": f"{PIXELS} pair=8vrest model=logistic iterations=1 folds=5",
}
"""Commands that the release got wrong. Their own experiment keeps them off the leaderboards."""

EXPERIMENTS = {"held": HELD, "mended": MENDED}
COMPARISONS = [
    ["--experiment", "held"],
    ["--experiment", "held", "--filter", "metrics.E_cv >= 0 and params.data = 'digits'"],
    ["--experiment", "held", "--filter", "params.features = 'raw'", "--baseline", "regression"],
]
"""Arguments of `pocketline compare`."""


def write_study(project):
    """Write the study's code, choices and tables into an empty project."""
    for name, code in MODULES.items():
        project.write(f"{name}.py", code)
    for name, options in MODELS.items():
        project.write(f"conf/model/{name}.yaml", f"{name}: {{{options}}}\n")
    for path, options in CHOICES.items():
        name = path.partition("/")[2]
        project.write(f"conf/{path}.yaml", f"{{name: {name}, {options}}}\n")
    project.write("loans.csv", _table("class", seed=0, rows=160))
    project.write("prices.csv", _table("target", seed=1, rows=80))
    project.write("applicants.csv", _table(None, seed=2, rows=30))


def _table(label, seed, rows):
    """Return a table of numbers and words with gaps. Its `class` is a word, its `target` real."""
    rng = np.random.default_rng(seed)
    lines = ["age,salary,housing" + (f",{label}" if label else "")]
    for row in range(rows):
        age = rng.uniform(20, 70)
        salary = rng.uniform(1000, 9000)
        housing = rng.choice(["own", "rent", "family"])
        score = age / 20 + salary / 2000 + (1 if housing == "own" else 0) + rng.normal()
        cells = [f"{age:.1f}", f"{salary:.2f}", housing]
        if row % 7 == 6:
            cells[row % 3] = ""
        if label == "class":
            cells.append("yes" if score > 5 else "no")
        elif label == "target":
            cells.append(f"{score:.3f}")
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


def new_inputs(data):
    """Return rows for `Model.predict`, in the units of the data set of this name."""
    rng = np.random.default_rng(0)
    if data == "digits":
        return load_digits().data[::9]
    if data == "table":
        numbers = rng.uniform([20, 1000], [70, 9000], size=(100, 2))
        housing = np.eye(3)[rng.integers(3, size=100)]
        return np.column_stack([numbers, housing])
    return rng.uniform(-1, 1, size=(100, 3 if data == "blobs" else 2))
