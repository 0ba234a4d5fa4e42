"""Numbers that a file gives its links: one value a link, and NaN where none is given."""

import re
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from dtsa_mpi.arrays import Floats
from dtsa_mpi.errors import InputError
from dtsa_mpi.inputs.cells import is_number, is_text, to_float
from dtsa_mpi.inputs.sheets import Sheet
from dtsa_mpi.inputs.text import quoted
from dtsa_mpi.limits import require_memory

_WRITTEN_BY_NETWORKX = re.compile(r"['\"](\w[^'\"]*)['\"]: (?:np\.\w+\()?([^,(){}]*)")
# Attributes that change a run: a cell that is not a number must not make them vanish.
LINK_EFFECTS = (
    "loss",
    "burst",
    "failure",
    "delay",
    "jitter",
    "compress_level",
    "latency",
    "bandwidth",
)


def numeric_attributes(
    links: Sequence[Mapping[str, object]], refusal: Callable[[int, str], InputError]
) -> dict[str, Floats]:
    """From one dictionary a link. `refusal` words an error about link k."""
    attributes: dict[str, Floats] = {}
    for k, link in enumerate(links):
        for key, value in link.items():
            name, word = _attribute_name(str(key)), str(value)
            if is_number(word) and "," not in word and name not in ("id", "key", "label"):
                if name not in attributes:
                    needed = 50 * len(links) * (len(attributes) + 1)
                    require_memory(needed, "storing the links' attributes", "keep fewer of them")
                    attributes[name] = np.full(len(links), np.nan)
                attributes[name][k] = to_float(word)
            elif name in LINK_EFFECTS and word != "None":
                raise refusal(k, f"{name} is {quoted(word)}; give a plain finite number")
    return attributes


def _attribute_name(name: str) -> str:
    return name.lower() if name.lower() in (*LINK_EFFECTS, "weight") else name


def column_attributes(body: Sheet, column: int, heading: str) -> dict[str, Floats]:
    cells, name = body.cells[:, column], _attribute_name(heading)
    if all(cell.startswith("{") for cell in cells if cell) and any(cells):
        written = [dict(_WRITTEN_BY_NETWORKX.findall(cell)) for cell in cells]  # not evaluated
        return numeric_attributes(written, body.refusal)
    if name in LINK_EFFECTS:
        return {name: body.numbers(column, heading, gaps=True)}
    if any(cell and not is_number(cell) for cell in cells):
        if heading == "weight" and not any(map(is_number, cells)) and body.separator == " ":
            _refuse_split_names(body)
        return {}
    return {name: body.numbers(column, heading, gaps=True)} if any(cells) else {}


def _refuse_split_names(body: Sheet) -> None:
    """Three words a row may be two nodes and a label, or nodes whose names hold spaces."""
    if all(map(is_text, body.cells[:, 0])):
        raise body.refusal(
            0,
            "it is unclear which words are the two nodes; quote names that hold spaces, "
            "or add a first line such as 'source target kind'",
        )
