import runpy
from pathlib import Path

import netsim
import netsim.envs

DOCS = Path(__file__).parents[1] / "docs"


def test_the_api_page_is_current_and_has_every_public_name():
    page = (DOCS / "api.md").read_text("utf-8")
    assert page == runpy.run_path(str(DOCS / "api_page.py"))["api_page"](), "run: python docs/api_page.py"
    for module in (netsim, netsim.envs):
        assert all(f"### `{module.__name__}.{name}`" in page for name in module.__all__)
    assert "\n- `overrides`, `sweep`: dotted keys" in page
    assert "\n- `rate_bps: FloatArray`: The rate" in page
