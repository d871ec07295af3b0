"""Draws Vega-Lite charts as SVG in a child process, which runs this file.

vl-convert is slow to start, and holds the interpreter's lock while it works. In a child, it does
both while the report is put together. Each line between the two processes is JSON.
"""

import json
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

Draw = Callable[[Sequence[dict[str, Any]]], Iterator[str]]


@contextmanager
def svg_drawer() -> Iterator[Draw]:
    """Start the child. The function may be called once, and yields each chart when it is ready."""
    command, pipe = [sys.executable, "-P", __file__], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as child:

        def draw(specs: Sequence[dict[str, Any]]) -> Iterator[str]:
            assert child.stdin is not None
            assert child.stdout is not None
            with suppress(BrokenPipeError), child.stdin:  # Its output says why it ended.
                child.stdin.write(json.dumps(specs).encode())
            for _ in specs:
                said = b""
                while not (line := child.stdout.readline()).startswith(b'"<svg'):
                    if not line:
                        raise RuntimeError(
                            f"A figure was not drawn: {said.decode(errors='replace')}"
                        )
                    said += line
                yield json.loads(line)

        try:
            yield draw
        finally:
            child.kill()


def _main() -> None:
    import vl_convert

    vl_convert.vegalite_to_svg({"mark": "point", "title": "This loads the engine and the fonts"})
    for spec in json.load(sys.stdin):
        print(json.dumps(vl_convert.vegalite_to_svg(spec, allowed_base_urls=[])), flush=True)


if __name__ == "__main__":
    _main()
