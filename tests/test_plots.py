import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

from pipeline import run
from pipeline.plots import boundary, errors
from pipeline.plots.projection import project_across
from pipeline.plots.scales import Limits
from pipeline.plots.scatter import Plane, Scatter
from pipeline.plots.thinning import thin
from tests.project import SMALL

# Its labels would be an error if Matplotlib took them for formulas.
PLANE = Plane(x_label="$\\bad{$", y_label="y", x_limits=Limits(-1, 1), y_limits=Limits(-1, 1))
NO_POINTS = Scatter(
    plane=PLANE, points=np.zeros((0, 2)), labels=np.zeros(0), class_names=["$x_$", "b"]
)


def shade(picture, x, y):
    """Return 1 if the picture is blue at this point of the plane, −1 if orange, and 0 if white."""
    red, _, blue = picture.image.getpixel((428 + round(328 * x), 293 - round(203 * y)))
    return int(np.sign(blue - red))


@pytest.mark.parametrize(
    "w", [(0, 1, 0), (0, 0, -1), (0.2, 1, 1), (5, 0, 0), (-5, 1, 0), (0, 0, 0)]
)
def test_regions_are_shaded_by_the_sign_of_the_signal(w):
    x, y = np.meshgrid([-1.0, 1.0], [-1.0, 1.0])
    picture = boundary.draw(NO_POINTS, w[0] + w[1] * x + w[2] * y, "$x_$", "")
    for x, y in [(0.6, 0.3), (-0.6, 0.8), (-0.7, -0.5), (0.3, -0.9)]:
        assert shade(picture, x, y) == np.sign(w[0] + w[1] * x + w[2] * y)


def test_a_reused_figure_keeps_nothing_of_the_last_plot():
    def draw(seed):
        trace = {"iteration": np.arange(50), "E_in": np.random.default_rng(seed).random(50)}
        return errors.draw(trace, str(seed), "", rows=100, optimum=None)

    first = draw(0)
    other = draw(1)
    again = draw(0)
    assert first.figure is other.figure
    assert first.image.tobytes() == again.image.tobytes() != other.image.tobytes()


def test_the_projection_is_across_w():
    X = np.random.default_rng(0).normal(size=(500, 3)) * [10, 3, 1]
    projected = project_across(X, np.array([1.0, 0, 0]))
    assert abs(np.corrcoef(projected, X[:, 1])[0, 1]) > 0.99


@given(st.integers(101, 5000), st.integers(0, 100))
def test_thinning_keeps_spikes_and_both_ends(length, seed):
    values = np.random.default_rng(seed).random(length)
    kept = thin(values, 100)
    assert len(kept) <= 100
    assert {0, length - 1, values.argmax(), values.argmin()} <= set(kept)


@pytest.fixture
def drawn_curves(monkeypatch):
    """Collect the points of each line in a saved figure, by its colour's label in the legend."""
    curves = {}
    save = Figure.savefig

    def collect_and_save(figure, *arguments, **options):
        for ax in figure.axes:
            legend = ax.get_legend()
            keys = legend.get_lines() if legend else []
            labels = {key.get_color(): key.get_label() for key in keys}
            for line in ax.get_lines():
                label = labels.get(line.get_color(), "")
                if label.startswith("E_"):
                    curves[label] = line.get_xydata().tolist()
        save(figure, *arguments, **options)

    monkeypatch.setattr(Figure, "savefig", collect_and_save)
    return curves


@pytest.mark.usefixtures("in_tmp_path")
@pytest.mark.parametrize("setting", ["repeats=1", "repeats=3", "task=ovr"])
def test_each_error_curve_shows_the_column_that_its_legend_names(drawn_curves, setting):
    (result,) = run(
        *SMALL, "model=pla", "validation=0.2", "plots.formats=[svg]", setting, until="evaluate"
    )
    trace = pd.read_csv(result.folder / "trace.csv")
    names = ("E_in", "E_val", "E_out")
    assert len({tuple(trace[name]) for name in names}) == 3
    assert drawn_curves == {name: trace[["iteration", name]].to_numpy().tolist() for name in names}
