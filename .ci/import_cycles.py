"""Fails if any modules import each other in a ring, also inside functions or only for types."""

import graphlib
import sys

import grimp

graph = grimp.build_graph("sealegs", cache_dir=None)
imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
try:
    graphlib.TopologicalSorter(imports).prepare()
except graphlib.CycleError as error:
    sys.exit("Import cycle: " + " -> ".join(reversed(error.args[1])))
print(f"No import cycles among {len(imports)} modules.")
