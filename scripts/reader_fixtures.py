"""Saves one small sample with NumPy, pyarrow and uproot, for the tests of the readers.

Run it in crates/samples/tests/files/fixtures, and then `root -l -b -q by_root.C` there.
"""

import numpy as np
import pyarrow as pa
import uproot
from numpy.typing import NDArray
from pyarrow import feather

Floats = NDArray[np.float64]
LABELS = ["Km", "Kp", "pip"]
MASSES = np.array([0.493677, 0.493677, 0.13957])
PARENT = 1.96835
EVENTS = 24


def decays(rng: np.random.Generator) -> Floats:
    """(E, px, py, pz) of each particle of each event, with the parent flying along z."""
    space = rng.normal(size=(EVENTS, 3, 3))
    space -= space.mean(axis=1, keepdims=True)
    for _ in range(200):
        energy = np.sqrt(MASSES**2 + (space**2).sum(axis=2))
        space *= (PARENT / energy.sum(axis=1))[:, None, None]
    x, y, z = space.transpose(2, 0, 1)
    return np.stack([1.25 * energy + 0.75 * z, x, y, 0.75 * energy + 1.25 * z], axis=2)


def main() -> None:
    p4 = decays(np.random.default_rng(1))
    weight = 0.25 * (np.arange(EVENTS) % 7) - 0.25
    run = np.arange(EVENTS) - 3
    flat = {
        f"{label}_{name}": p4[:, particle, axis].copy()
        for particle, label in enumerate(LABELS)
        for axis, name in enumerate(["E", "px", "py", "pz"])
    } | {"weight": weight, "run": run}
    np.savetxt("sample.csv", np.array(list(flat.values())).T, "%.17g", ",", header=",".join(flat), comments="")
    arrays = {label: p4[:, particle] for particle, label in enumerate(LABELS)}
    last = p4[:, :, [1, 2, 3, 0]]

    np.save("events.npy", p4)
    np.save("fortran.npy", np.asfortranarray(last))
    np.save("lines_mev.npy", np.asfortranarray(1000 * last.reshape(-1, 4)).astype(">f8"))
    np.save(
        "records.npy", np.rec.fromarrays(list(flat.values()), [(name, values.dtype) for name, values in flat.items()])
    )
    np.savez("default.npz", p4.reshape(-1, 4))
    np.savez_compressed("by_particle.npz", allow_pickle=False, weight=weight, run=run, **arrays)

    feather.write_feather(pa.table(flat), "lz4.feather", chunksize=10)
    lists = pa.table({label: values.tolist() for label, values in arrays.items()} | {"weight": weight})
    with pa.ipc.new_stream("lists.arrows", lists.schema) as stream:
        stream.write_table(lists)

    with uproot.recreate("by_uproot.root") as file:
        file["ntuple"] = flat | {"good": run > 0}
        file["matrix_ntuple"] = {"p4": last, "weight": weight}
        file.mktree("tree", arrays | {"weight": weight})


if __name__ == "__main__":
    main()
