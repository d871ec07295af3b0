"""The Vega libraries as one script for the page, from the copies that vl-convert holds."""

import importlib.metadata
from contextlib import suppress

from sealegs.analysis.reporting.output import write_file
from sealegs.errors import SealegsError
from sealegs.user_cache import cache_directory


def vega_script() -> str:
    """Bundling them takes two seconds, so the result is kept in the user's cache."""
    name = f"vega-of-vl-convert-{importlib.metadata.version('vl-convert-python')}.js"
    with suppress(OSError, RuntimeError):
        return (cache_directory() / name).read_text(encoding="utf-8")
    import vl_convert

    script = vl_convert.javascript_bundle("window.vegaEmbed = vegaEmbed;")
    script = f"(() => {{{script}\n}})();"  # which keeps its names from the page's own
    with suppress(SealegsError, OSError, RuntimeError):  # no home to write in
        write_file(cache_directory() / name, script.encode())
    return script
