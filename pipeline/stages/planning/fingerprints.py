"""A run's fingerprint: a digest of all that its numbers depend on, known before it is trained."""

from pipeline.code import versions
from pipeline.code.codebase import current_codebase
from pipeline.code.files import Code
from pipeline.components.component import Component
from pipeline.config.spec import RunSpec
from pipeline.stages.inputs import Inputs
from pipeline.storage import digests


def fingerprint(spec: RunSpec, inputs: Inputs) -> str:
    """Return the digest of the spec, its rows, Pocketline's core and the device that trains it."""
    data = inputs.features(spec).data
    return digests.of(
        spec.data.entry,
        spec.data.digest if _draws_more_data(spec) else None,
        data.digest,
        data.schema.reading,
        spec.key(without="data"),
        inputs.function_digests(spec),
        current_codebase().builtin.core.digest,
        spec.learner.device(),
    )


def fingerprinted_components(spec: RunSpec) -> list[Component]:
    """Return the components whose code is in the fingerprint.

    The rows of a data set speak for its code, unless that is called again for further seeds.
    """
    return [each for each in spec.components if each is not spec.data or _draws_more_data(spec)]


def fingerprinted_code(spec: RunSpec) -> dict[str, Code]:
    """Return the code that is in the fingerprint, by the name that `verify` gives each part."""
    parts = {"the core": current_codebase().builtin.core}
    for component in fingerprinted_components(spec):
        parts[component.key if component.group == "metrics" else component.group] = component.code
    return parts


def recorded_versions(spec: RunSpec) -> dict[str, str]:
    """Return the versions of Python and of the libraries that a run used, and its device."""
    libraries = {name for each in fingerprinted_components(spec) for name in each.code.libraries}
    found = versions.environment(libraries)
    device = spec.learner.device()
    return found | {"device": device} if device else found


def _draws_more_data(spec: RunSpec) -> bool:
    return spec.data_seed is not None and spec.seeds.repeats > 1
