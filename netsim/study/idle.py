"""The keys that have no effect because of the policies that are run, or of what the files hold."""

import operator
from collections.abc import Iterator, Sequence

import numpy as np

from netsim.policy.base import Planner, PowerAllocator
from netsim.readers.formats import chosen_format, files_of
from netsim.scenario.downlink import Cells
from netsim.scenario.fields import is_multiple
from netsim.scenario.foresight import Foresight
from netsim.scenario.idle import FIXED_SNR, NO_SECTORS, Reasons, first_reason, why_no_effect
from netsim.scenario.load import FOLLOW_OTHERS, Study
from netsim.scenario.schema import Clock
from netsim.study.entrants import Checked
from netsim.world.channel.propagation import Modelled
from netsim.world.channel.radio_map import Mapped
from netsim.world.downlink import DownlinkModel
from netsim.world.network.cells import CellTable
from netsim.world.uplink import UplinkModel

_LENDS_THE_BAND = ("uplink.cell", "uplink.bandwidth_khz", "uplink.duration_s")
_BAND, _RESIDUAL = "downlink.cells.bandwidth_mhz", "downlink.cells.residual_mhz"


def idle_notes(study: Study, checked: Sequence[Checked]) -> list[str]:
    """One for each reason."""

    def why(key: str, index: int) -> str | None:
        return why_unused(key, checked[index]) or why_no_effect(checked[index].point.scenario, key)

    keys: dict[str, list[str]] = {}
    for key, reason in study.idle(why).items():
        link = key.partition(".")[0]
        lends = link == "uplink" and not why_unused("uplink.cell", checked[0])
        keys.setdefault(reason, []).append(link if why_unused(link, checked[0]) and not lends else key)
    named = {reason: list(dict.fromkeys(each)) for reason, each in keys.items()}
    notes = [
        f"{', '.join(each)} {'have' if each[1:] else 'has'} no effect, because {why}." for why, each in named.items()
    ]
    return [*notes, *_band_note(study, checked), *_following_note(study)]


def why_unused(key: str, checked: Checked) -> str | None:
    uplink = checked.point.scenario.uplink
    if key in _LENDS_THE_BAND and uplink and uplink.cell is not None and "downlink" in checked.models:
        return None
    return first_reason(_reasons(checked), key)


def _reasons(checked: Checked) -> Reasons:
    yield "uplink.cell", "only downlink policies feel it, and none is run"
    for link in ("downlink", "uplink"):
        if link not in checked.models:
            yield link, f"no {link} policy is run"
    if isinstance(devices := checked.models.get("uplink"), UplinkModel) and not devices.has_own_loss:
        keys = "path_loss shadowing devices.*.path_loss_db devices.*.distance_m pairs.*distance_m pairs.radius_m"
        keys += " pairs.cells" * (devices.config.noise_dbm is not None)  # or else it sets the default noise
        yield " ".join(f"uplink.{key}" for key in keys.split()), "the replayed channels include their path loss"
    if isinstance(devices, UplinkModel) and devices.config.feedback and not devices.config.measure:
        yield from _feedback(checked, devices)
    if isinstance(model := checked.models.get("downlink"), DownlinkModel):
        yield from _downlink(checked, model)
    elif uplink := checked.point.scenario.uplink:
        yield "clock.slots_per_frame", "the uplink has no frames"
        # Otherwise it is needed, to fit them.
        if all(is_multiple(each, Clock().slot_s) for each in uplink.periods_s.values()):
            yield "clock.slot_ms", "the uplink's blocks follow coherence_s and allocate_s"


def _feedback(checked: Checked, model: UplinkModel) -> Reasons:
    if not any(isinstance(each.policy, PowerAllocator) and each.policy.reads_feedback for each in checked.entrants):
        keys = "uplink.feedback.validation_samples" + " uplink.feedback.every_s" * bool(model.config.allocate_s)
        yield keys, "no policy that is run reads the feedback, as lcpa-online does"


def _downlink(checked: Checked, model: DownlinkModel) -> Reasons:
    policies = [each.policy for each in checked.entrants]
    if not any(isinstance(each, Planner) for each in policies):
        yield "downlink.forecast.replan_s", "no planner is run"
    if not any(each.uses_forecast() for each in policies):
        # Only the oracle knows when a drive ends, and that moves every policy's deadlines.
        keys = Foresight.model_fields.keys() - ({"by"} if model.trace else set()) | {"by.train", "by.draws"}
        yield " ".join(f"downlink.forecast.{key}" for key in keys), "no policy that is run looks at the forecast"
    if not any(each.controller for each in checked.entrants):
        yield "downlink.cells*.off_w downlink.cells*.wake_ms downlink.cells*.wake_j", "no controller is run"
    if isinstance(model.channel, Modelled) and model.config.cells.positions:
        yield from _listed_cells(model, model.channel.cells)
    if model.cells == 1:
        yield "downlink.channel.interference downlink.handover", "there is only one cell"
    if isinstance(model.channel, Mapped) and model.channel.is_received and not model.config.cells.energy:
        yield "downlink.cells.power_w", "the map holds the power that is received"
    for key, file in model.config.logs.items():
        if file and "table" not in (formats := {chosen_format(path, file) for path in files_of(file.path)}):
            yield f"{key}.columns {key}.time_format", f"it is for tables, and the file is read as {min(formats)}"


def _listed_cells(model: DownlinkModel, table: CellTable) -> Reasons:
    config = model.config
    if np.isnan(table.bearing_deg).all():
        yield "downlink.cells.antenna", NO_SECTORS
    has_it = table.power_w == config.cells.power_w
    if config.channel.edge_snr_db is None and not has_it.any():
        yield "downlink.cells.power_w", "the list gives each site's power"
    if config.channel.edge_snr_db is not None and has_it.all() and not config.cells.energy:
        yield "downlink.cells.power_w", FIXED_SNR


def _band_note(study: Study, checked: Sequence[Checked]) -> Iterator[str]:
    """A wider band still clips fewer slots, and may be needed to hold `residual_mhz`, so it isn't refused."""
    model = checked[0].models.get("downlink")
    if not isinstance(model, DownlinkModel) or model.config.users.rates or _RESIDUAL in study.changed:
        return
    given = study.source.data["downlink"].get("cells", {})
    cells = model.config.cells
    usual_mhz, most_mhz = Cells.model_fields["bandwidth_mhz"].default, max(cells.residual_mhz)
    unused = cells.bandwidth_mhz != usual_mhz and most_mhz <= usual_mhz and most_mhz < cells.bandwidth_mhz / 2
    if "residual_mhz" in given and (_BAND in study.changed or unused):
        yield (
            f"{_BAND} has next to no effect on the rates, because residual_mhz says how much of the band users get. "
            "Set that to null, and it follows the band."
        )


def _following_note(study: Study) -> Iterator[str]:
    """The opposite fault: a sweep changes more than its own keys, as from Shannon's link to NR's."""
    if not all(point.scenario.downlink for point in study.points):
        return
    swept = [*study.sweep, _RESIDUAL] if _BAND in study.sweep else study.sweep  # a sweep of the band means that too
    keys = []
    for key in FOLLOW_OTHERS:
        values = {repr(operator.attrgetter(key)(point.scenario)) for point in study.points}
        is_swept = any(f"{key}.".startswith(f"{each}.") or each.startswith(f"{key}.") for each in swept)
        if len(values) > 1 and not is_swept:
            keys.append(key)
    if keys:
        yield f"These defaults change along the sweep too: {', '.join(keys)}. Set them to hold them still."
