"""Users' own models of movement, path loss and fading: calling them, and checking what they return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from netsim.errors import InputError, blaming
from netsim.runtime import plugins


@dataclass(frozen=True)
class OwnModel:
    key: str
    code: plugins.Code
    form: str
    """How it is called and what it returns, for messages."""

    @classmethod
    def load(cls, key: str, reference: str, form: str) -> "OwnModel":
        with blaming(key):
            return cls(key, plugins.load(reference), form)

    def __call__(
        self, shape: tuple[int, ...], *arguments: Any, least: float = -np.inf, kind: type = float
    ) -> NDArray[Any]:
        name = getattr(self.code.value, "__name__", "the function")
        try:
            values = np.asarray(self.code.value(*arguments))
        except Exception as error:
            raise InputError(
                f"{name} failed: {plugins.describe(error)}. It is used as {self.form}.", self.key
            ) from error
        if values.shape != shape or not np.can_cast(values.dtype, kind, "same_kind"):
            found = f"{values.dtype} of the shape {values.shape}"
            wanted = "real numbers" if kind is float else "numbers"
            raise InputError(f"{name} returned {found}, not {wanted} of the shape {shape}: {self.form}", self.key)
        if (bad := ~(np.isfinite(values) & (values.real >= least))).any():
            raise InputError(f"{name} returned the value {values[bad][0]:g}: {self.form}", self.key)
        return values.astype(kind)
