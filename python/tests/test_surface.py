"""A snapshot of the package's public names and signatures, in tests/surface/python.txt."""

import inspect
import os
import re

from conftest import ROOT

import triptych as tp

PROTOCOLS = (
    "__init__",
    "__enter__",
    "__len__",
    "__iter__",
    "__getitem__",
    "__contains__",
    "__bool__",
)


def signature(function):
    """Without types, whose modules are private or vary with NumPy's version."""
    parameters = inspect.signature(function).parameters.values()
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in parameters
        if parameter.name[0] != "_"
    ]
    return re.sub(r" at 0x\w+", "", str(inspect.Signature(bare)))


def members(kind):
    ours = [base for base in reversed(kind.__mro__) if base.__module__.startswith("triptych")]
    found = {name: None for base in ours for name in inspect.get_annotations(base)}
    found |= {name: value for base in ours for name, value in vars(base).items()}
    for name, value in sorted(found.items()):
        value = getattr(value, "__func__", value)
        if name.startswith("_") and name not in PROTOCOLS:
            continue
        if inspect.isfunction(value):
            yield name + signature(value)
        else:
            yield name + (" (settable)" if isinstance(value, property) and value.fset else "")


def listing():
    for name in tp.__all__:
        value = getattr(tp, name)
        if inspect.isclass(value):
            bases = [base.__name__ for base in value.__bases__ if base is not object]
            yield f"class {name}" + (f"({', '.join(bases)})" if bases else "")
            yield from (f"{name}.{member}" for member in members(value))
        else:
            yield name + signature(value)


def test_the_public_api_matches_its_snapshot():
    path, found = ROOT / "tests/surface/python.txt", list(listing())
    if "TRIPTYCH_UPDATE_GOLDEN" in os.environ:
        path.write_text("".join(line + "\n" for line in found))
    assert path.read_text().splitlines() == found
