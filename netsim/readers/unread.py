"""Naming the columns of a user's table that look like settings, and that netsim doesn't read."""

import re
from collections.abc import Collection
from pathlib import Path

from netsim.readers.tables import Table

# Words of a header in `normal` form. What a logger measures, such as RSRP, CQI or a heading, is no setting.
_SETTING = re.compile(
    r"(^|_)("
    r"(tx|transmit)?_?(power|pwr)|eirp|(ant(enna)?)?height|(z|alt|altitude|elevation)_m|azimuth|[em]?(down)?tilt"
    r"|beamwidth|antennas?|elements|sectors?|bandwidth|bw|residual|prbs|subbands|freq(uency)?|carrier|[kmg]hz|m?w"
    r"|noise|gain|(path)?loss|shadowing|indoor|radius|distance_m|speed_mps|weight|priority|class|traffic|task"
    r"|deadline|budget|stay|grace|file_[kmg]?byte|energy|floor|sample_bits|initial_samples|max_samples|csi_error"
    r"|coherence"
    r")(_|$)"
)


def unread_settings(table: Table, read: Collection[str], source: str = "") -> tuple[str, ...]:
    """A note, if there are any. `source` is the scenario's path, so that all files of a pattern share one note."""
    columns = zip(table.titles, table.headers, strict=True)
    titles = [title.strip() for title, header in columns if header not in read and _SETTING.search(header)]
    if not titles:
        return ()
    subject = f"the columns {', '.join(titles)} have" if titles[1:] else f"the column {titles[0]} has"
    return (f"{Path(source or table.path).name}: {subject} no effect. netsim reads only {', '.join(read)} there.",)
