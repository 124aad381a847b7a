"""Writes NumPy files of the same rows in every layout, and the inputs of the recipes in docs/signals.md."""

import json
import os
import re
import sys
from pathlib import Path

import h5py
import numpy as np
import scipy.io

manual = Path("../docs/signals.md").read_text()
os.chdir(sys.argv[1])
iq = np.array([[1 + 2j, 3 + 4j, 5 + 6j], [7 + 8j, 9 - 1j, 2 - 3j]], np.complex64)
labels = np.array(["é", "qpsk"])
np.savez("stored.npz", iq=iq, label=labels)
np.savez_compressed("compressed.npz", iq=iq.astype(np.complex128), label=np.char.encode(labels))
np.savez("big_endian.npz", iq=iq.astype(">c8"), label=labels.astype(">U4"))
np.savez_compressed("fortran.npz", iq=np.asfortranarray(iq), label=labels[:, None])
np.savez("channels_first.npz", iq=np.stack([iq.real, iq.imag], 1), label=labels)
np.savez("channels_last.npz", iq=np.asfortranarray(np.stack([iq.real, iq.imag], 2).astype(np.int16)), label=labels)
np.save("structured.npy", np.array(list(zip(labels, iq)), np.dtype([("label", "U4"), ("iq", "c8", 3)], align=True)))
np.savez("other.npz", pair=np.stack([iq, 2 * iq], 1), flag=[True, False], day=np.array(["1970-01-02", "NaT"], "M8[D]"))
np.savez("invalid.npz", label=labels, short=[1], objects=labels.astype(object), cube=np.zeros((2, 3, 3)))

with h5py.File("frames.h5", "w") as file:
    file.update(iq=iq, label=np.char.encode(labels))
scipy.io.savemat("frames.mat", {"iq": iq, "label": labels})
iq.tofile("capture.sigmf-data")
annotations = [{"core:sample_start": 3 * i, "core:sample_count": 3, "core:label": x} for i, x in enumerate(labels)]
metadata = {"global": {"core:datatype": "cf32_le"}, "annotations": annotations}
Path("capture.sigmf-meta").write_text(json.dumps(metadata))
for recipe in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
    exec(recipe, {})  # noqa: S102 (the manual is under test)
