"""Forecasts to learn from. They come from random streams that no trial uses."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import torch

from netsim.arrays import FloatArray
from netsim.engine.downlink.forecasting.forecasts import typical_forecast
from netsim.errors import InputError
from netsim.learning.base import Size, output
from netsim.learning.batch import Batch
from netsim.policy.forecast import Forecast
from netsim.solvers.plan import Plan, solve_plan
from netsim.world.downlink import DownlinkModel

MAX_VALUES = 50_000_000  # users × frames, over all samples: about 3 GB


@dataclass(frozen=True)
class Samples:
    forecasts: list[Forecast]

    @classmethod
    def draw(cls, model: DownlinkModel, count: int, purpose: Literal["training", "validation"]) -> Samples:
        """The first `count` of the model's worlds that have something to plan."""
        forecasts: list[Forecast] = []
        values = 0
        for trial in range(100 + 20 * count):
            forecast = typical_forecast(model.world(trial, purpose))
            if forecast is None or not forecast.rate_bps.any():
                continue
            forecasts.append(replace(forecast, draws_bps=None))  # no batch holds them
            if (values := values + forecast.rate_bps.size) > MAX_VALUES:
                raise too_many(count, len(forecasts) - 1)
            if len(forecasts) == count:
                return cls(forecasts)
        raise InputError("hardly any draw of the scenario has a request to plan, so there is nothing to train on")

    def __len__(self) -> int:
        return len(self.forecasts)

    @cached_property
    def size(self) -> Size:
        users, frames = np.max([each.rate_bps.shape for each in self.forecasts], axis=0).tolist()
        best = np.concatenate([each.normalised_rate.max(axis=1) for each in self.forecasts])
        return Size(users, frames, self.forecasts[0].cells, float(np.median(best[best > 0])))

    @cached_property
    def digest(self) -> str:
        """Of all that a `Batch` holds."""
        content = hashlib.sha256()
        for each in self.forecasts:
            content.update(repr((each.rate_bps.shape, each.cells)).encode())
            for array in (each.normalised_rate, each.cell, each.usable, each.capacity):
                content.update(array.tobytes())
        return content.hexdigest()[:32]

    @cached_property
    def optima(self) -> list[Plan]:
        return [solve_plan(each.normalised_rate, each.cell, each.usable, each.capacity) for each in self.forecasts]

    @property
    def bounds(self) -> FloatArray:
        """[sample]: the optimum's total time in frames, or NaN where no plan carries every file."""
        return np.array([plan.share.sum() if plan.feasible else np.nan for plan in self.optima])

    def batch(self, limit: Size | None, labelled: bool) -> Batch:
        batch = Batch.of(self.forecasts, limit.users, limit.frames) if limit else Batch.of(self.forecasts)
        if not labelled:
            return batch
        label = np.zeros(batch.rate.shape, np.float32)
        for index, plan in enumerate(self.optima):
            label[index, : plan.share.shape[0], : plan.share.shape[1]] = plan.share
        return replace(batch, label=torch.from_numpy(label))

    def within(self, limit: Size | None) -> Samples:
        """Those that a network of this size takes."""
        most = (limit.users, limit.frames) if limit else np.inf
        kept = [each for each in self.forecasts if np.less_equal(each.rate_bps.shape, most).all()]
        return self if len(kept) == len(self.forecasts) else Samples(kept)

    def scores(self, network: torch.nn.Module, batches: Iterable[Batch]) -> dict[str, float]:
        """As the trials score them: a ratio of means, and two means of ratios."""
        parts = []
        for batch in batches:
            share, users = output(network, batch, "rate"), batch.present.sum(dim=1)
            short = ((1 - (share * batch.rate).sum(dim=2)).relu() * batch.present).sum(dim=1)
            parts.append(torch.stack([batch.time(share), batch.overload(share), short, users]).cpu())
        time, overload, shortfall, count = torch.cat(parts, dim=1).double().numpy()
        bound = self.bounds / count
        known = ~np.isnan(bound)
        return {
            "gap": (time / count)[known].sum() / bound[known].sum() - 1 if known.any() else np.nan,
            "overload": np.mean(overload / np.maximum(time, 1e-30)),
            "shortfall": np.mean(shortfall / count),
        }


def too_many(count: int, room: int) -> InputError:
    return InputError(
        f"{count:,} training samples of this size won't fit in memory: the limit is about {room:,}. "
        "Lower train.samples, train on a smaller scenario with train.set, or leave the policy out."
    )
