"""Names and colours that tell runs apart in MLflow."""

from collections.abc import Callable

COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E6B400", "#56B4E9", "#222222", "#7F3C8D",
    "#A6D854", "#E7298A", "#8C564B", "#17BECF", "#999999", "#FF9896", "#003F5C", "#6B6B00",
)  # fmt: skip


def unique_name(
    name: str, params: dict[str, str], telling: list[str], fingerprint: str,
    namesake: Callable[[str], dict[str, str] | None],
) -> str:  # fmt: skip
    """The name, and the settings that tell the run from its command's others and the store's.

    `namesake` gives the params of another run that has a name already.
    """
    shown = [key for key in params if key in telling]
    while True:
        label = " ".join([name, *(_setting(key, params[key]) for key in shown)])[:200]
        if (other := namesake(label)) is None:
            return label
        differing = [k for k in params if params[k] != other.get(k) and k not in shown]
        # A choice that differs explains its own options.
        differing = [k for k in differing if "." not in k or k.partition(".")[0] not in differing]
        if not differing:  # its code or its data is another
            return f"{label} #{fingerprint[:4]}"
        shown += differing


def _setting(key: str, value: str) -> str:
    """Legends are narrow, and a word such as `raw` or `cyclic` speaks for itself."""
    speaks = value.isalpha() and value not in ("true", "false", "none") and key != "init"
    return value if speaks else f"{key.rpartition('.')[2]}={value}"
