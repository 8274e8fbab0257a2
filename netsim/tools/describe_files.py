"""What netsim understood of a scenario's files, in figures that show a wrong unit at a glance."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from netsim.arrays import FloatArray
from netsim.readers.formats import files_of
from netsim.readers.trace import Trace, counted
from netsim.scenario.files import File
from netsim.world.base import Model
from netsim.world.channel.radio_map import Mapped
from netsim.world.downlink import DownlinkModel
from netsim.world.traffic.demand import Film
from netsim.world.uplink import UplinkModel
from netsim.world.uplink_radio import typical_gain_db

if TYPE_CHECKING:
    from netsim.readers.packets import PacketTrace

_MOST_FILES = 20


def describe_files(models: Iterable[Model]) -> Iterator[str]:
    """Each file once, however many sweep points use it."""
    found: dict[object, str] = {}

    def add(path: str, text: str) -> None:
        found[path] = f"  {Path(path).name}: {text}"

    for model in models:
        if isinstance(model, UplinkModel):
            if file_of_channels := model.config.replay:
                add(file_of_channels.path, _channels(model))
            continue
        assert isinstance(model, DownlinkModel)
        if isinstance(radio := model.channel, Mapped) and (gains := radio.channel.map):
            add(gains.path, _map(radio))
        elif sites := model.config.cells.positions:
            add(sites.path, _sites(model.sites_m))
        for file in model.config.logs.values():
            if file and (key := file.model_dump_json()) not in found:
                found[key] = "\n".join(_each_file(file, _paths if file is model.config.users.trajectories else _rates))
        for index, each in enumerate(model.demand.classes):
            if each.video and each.video.sizes:
                add(each.video.sizes, _film(model.demand.films[index]))
            elif each.packets and each.packets.trace:
                add(each.packets.trace.path, _packets(model.demand.traces[index]))
    if found:
        yield "\n".join(["\nFiles, with typical figures as medians:", *found.values(), ""])


def _each_file(file: File, describe: Callable[[File], str]) -> Iterator[str]:
    paths = files_of(file.path)
    several = f" ({len(paths):,} files)" if len(paths) > 1 else ""
    yield f"  {Path(file.path).name}{several}: {describe(file)}"
    if several:
        for path in paths[:_MOST_FILES]:
            yield f"    {path.name}: {describe(file.model_copy(update={'path': str(path)}))}"
        if len(paths) > _MOST_FILES:
            yield f"    and {len(paths) - _MOST_FILES:,} more"


def _paths(file: File) -> str:
    from netsim.readers.reading import read_paths  # a scenario without files needs no pandas

    trace, origin = read_paths(file)
    if not trace.step_s.any():
        return str(trace)
    typical, high = _over_time(trace.speed_mps, trace.step_s, [0.5, 0.95])
    place = "" if origin is None else f" around longitude {origin[0]:.3f}, latitude {origin[1]:.3f}"
    speeds = f"typical speed {_figure(typical)} m/s, and 95% up to {_figure(high)}"
    return f"{_timing(trace)}; {speeds}; {_extent(trace.values)}{place}"


def _rates(file: File) -> str:
    from netsim.readers.reading import read_rates

    trace = read_rates(file)
    if not trace.step_s.any():
        return str(trace)
    mbps = trace.values[:, 0] / 1e6
    typical, mean = _over_time(mbps, trace.step_s, [0.5])[0], np.average(mbps, weights=trace.step_s)
    cells = counted(int(trace.values[:, 1].max()) + 1, "cell")
    return f"{_timing(trace)}; typical rate {_figure(typical)} Mbit/s, mean {_figure(mean)}; {cells}"


def _sites(sites_m: FloatArray) -> str:
    from scipy.spatial import KDTree

    if len(sites_m) == 1:
        return "1 site"
    apart_m = np.median(KDTree(sites_m).query(sites_m, k=2)[0][:, 1])
    return f"{len(sites_m):,} sites, typically {_figure(apart_m)} m from the next; {_extent(sites_m)}"


def _map(radio: Mapped) -> str:
    held = f"each holding for {_figure(radio.reach_m)} m"
    if radio.tile_m is not None:
        held = "on a grid of {} by {} m".format(*map(_figure, np.hypot(*radio.tile_m.T)))
    best_db = radio.typical(*radio.points_m[:: 1 + len(radio.points_m) // 10_000].T).gain_db[:, 0]
    heard = np.isfinite(best_db)
    gain = f"typical best gain {np.median(best_db[heard]):.1f} dB" if heard.any() else "hardly any gains"
    gain += " (rx_dbm less cells.power_w)" * radio.is_received
    gain += f", and no signal at {1 - heard.mean():.0%} of the points" * (not heard.all())
    corner = "from x = {:,.7g}, y = {:,.7g}".format(*radio.points_m.min(axis=0).round(1))
    sizes = f"{counted(len(radio.cells), 'cell')}, {counted(len(radio.points_m), 'point')} {held}"
    return f"{sizes}; {gain}; {_extent(radio.points_m)} {corner}"


def _channels(model: UplinkModel) -> str:
    assert model.replayed is not None
    trials, blocks, devices, antennas = model.replayed.shape
    ends = "receiver" if model.receiver == "separate" else "antenna"
    sizes = [counted(trials, "trial"), *[counted(blocks, "block")] * (blocks > 1), counted(devices, "device")]
    gain = f"typical gain {typical_gain_db(model.replayed, model.receiver):.1f} dB"
    where = "at a device's own receiver" if model.receiver == "separate" else "an antenna"
    loss = ", before the scenario's path loss" * model.has_own_loss
    return f"{', '.join(sizes)}, {counted(antennas, ends)} in use; {gain} {where}{loss}"


def _film(film: Film) -> str:
    assert film.sizes_bits is not None
    segments, levels = film.sizes_bits.shape
    segment_s = film.config.segment_s
    means = ", ".join(map(_figure, film.sizes_bits.mean(axis=0) / segment_s / 1e6))
    length = f"{counted(segments, 'segment')} of {segment_s:g} s, {_figure(segments * segment_s)} s in all"
    return f"{length}; {counted(levels, 'level')}, whose sizes have means of {means} Mbit/s"


def _packets(trace: PacketTrace) -> str:
    sizes = f"typical size {_figure(np.median(trace.size_byte))} bytes, at most {_figure(trace.size_byte.max())}"
    return f"{trace}; {sizes}; typical gap {_figure(np.median(trace.gap_ms))} ms"


def _timing(trace: Trace) -> str:
    step_s = np.median(trace.step_s[trace.step_s > 0])
    return f"{trace}, within {_figure(trace.leaves_s.max())} s; a row every {_figure(step_s)} s"


def _extent(points_m: FloatArray) -> str:
    return "extent {} by {} m".format(*map(_figure, np.ptp(points_m, axis=0).round(1)))


def _over_time(values: FloatArray, lasts_s: FloatArray, shares: list[float]) -> FloatArray:
    return np.quantile(values, shares, weights=lasts_s, method="inverted_cdf")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
