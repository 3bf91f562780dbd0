"""The one colour of each part, verdict and fault, in plots and on the dashboard. It needs no Matplotlib."""

# Light enough for a dark picture, with no red, which is for faults. Neighbours in the list differ most.
_COLOURS = [
    "#ffb000",
    "#00c8ff",
    "#5cf06a",
    "#ff7ad9",
    "#b79cff",
    "#e8f020",
    "#20e0c0",
    "#ff9060",
    "#7aa2ff",
    "#b0e080",
    "#e070ff",
    "#ffd9a0",
    "#a0f0ff",
]

VERDICT_COLOURS = {True: "#1f9d4d", False: "#e02b2b", None: "#2f7fe0"}

# A colour and a Matplotlib line style for each kind of fault.
FAULT_PENS = {"missing": ("#ff4040", "--"), "displaced": ("#ff4040", "-"), "unexpected": ("#ffffff", "--")}


def part_colour(id_: int) -> str:
    return _COLOURS[id_ % len(_COLOURS)]
