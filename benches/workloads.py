"""The fits that the speed comparison times: their models, their sizes and their starting values."""

import json
import random
from dataclasses import dataclass, field

THREE_BODY_MODEL = "besiii_Ds_KKpi"
FOUR_BODY_MODEL = "besiii_D0_K3pi"
START_SEED = 3


@dataclass(frozen=True)
class Workload:
    """A fit of a model, named or in a file, to its own events. `free_shapes` holds where each floating value starts."""

    name: str
    model: str
    data_events: int
    mc_events: int
    free_shapes: dict[str, dict[str, float]] = field(default_factory=dict)

    def starting_model(self, true_model: str) -> str:
        """Move each free coupling by 15 to 25% in magnitude and 0.2 to 0.4 rad in phase, and free the shapes."""
        model = json.loads(true_model)
        generator = random.Random(START_SEED)
        section = model.get("isobar") or model["helicity"]
        waves = [wave for vertex in section.get("vertices", {}).values() for wave in vertex["waves"].values()]
        for coupling in section["components"] + waves:
            if not coupling.get("fixed"):
                coupling["magnitude"] *= 1 + generator.choice([-1, 1]) * generator.uniform(0.15, 0.25)
                coupling["phase"] += generator.choice([-1, 1]) * generator.uniform(0.2, 0.4)
        for resonance, starts in self.free_shapes.items():
            (lineshape,) = section["resonances"][resonance]["lineshape"].values()
            lineshape.update({key: {"value": start, "free": True} for key, start in starts.items()})
        return json.dumps(model, indent=1) + "\n"


DALITZ = Workload("dalitz", THREE_BODY_MODEL, data_events=100_000, mc_events=1_000_000)
SHAPES = Workload(
    "shapes",
    THREE_BODY_MODEL,
    data_events=100_000,
    mc_events=1_000_000,
    free_shapes={
        "K*(892)": {"mass": 0.894, "width": 0.05},
        "phi(1020)": {"mass": 1.0197, "width": 0.0045},
    },
)
FOURBODY = Workload("fourbody", FOUR_BODY_MODEL, data_events=20_000, mc_events=500_000)
CASCADE = Workload(
    "cascade",
    FOUR_BODY_MODEL,
    data_events=20_000,
    mc_events=500_000,
    free_shapes={
        "K*(892)": {"mass": 0.894, "width": 0.046},
        "rho(770)": {"mass": 0.777, "width": 0.15},
        "a1(1260)": {"mass": 1.35, "width": 0.52},
        "K1(1270)": {"mass": 1.275, "width": 0.095},
    },
)
BARYONS = Workload("baryons", "jpsi_ppbar_eta", data_events=20_000, mc_events=300_000)

# The peers fit these. They have no code for the floating four-body shapes of `cascade`, nor for spin.
COMPARED = [DALITZ, SHAPES, FOURBODY]


def many_waves(count: int) -> str:
    """A model of B⁺ → K⁺π⁻π⁺ with so many made-up resonances, spread over two pairs, three spins and all masses."""
    pairs = [("Kp, pim", "pip", 0.75), ("pip, pim", "Kp", 0.45)]
    spins = ["0+", "1-", "2+"]
    per_wave = -(-count // (len(pairs) * len(spins)))
    spacing = 4.0 / per_wave
    generator = random.Random(START_SEED)
    resonances = {}
    components: list[dict[str, object]] = []
    for index in range(count):
        step, wave = divmod(index, len(pairs) * len(spins))
        pair, bachelor, lowest = pairs[wave % len(pairs)]
        shape = {"constant_width": {"mass": lowest + spacing * step, "width": spacing / 2}}
        resonances[f"R{index}"] = {"jp": spins[wave // len(pairs)], "lineshape": shape}
        coupling = {"magnitude": generator.uniform(0.7, 1.4), "phase": generator.uniform(-3, 3), "fixed": index == 0}
        components.append({"chain": f"B+{{R{index}{{{pair}}}, {bachelor}}}", **coupling})
    final = [
        {"label": "Kp", "particle": "K+"},
        {"label": "pim", "particle": "pi-"},
        {"label": "pip", "particle": "pi+"},
    ]
    isobar = {"conventions": {"spin_factor": "helicity"}, "resonances": resonances, "components": components}
    return json.dumps({"decay": {"parent": {"particle": "B+"}, "final": final}, "isobar": isobar})
