from graphlib import TopologicalSorter

import grimp


def test_no_imports_go_in_a_circle():
    """Imports for type checking, and those inside functions, count too."""
    graph = grimp.build_graph("stumpwise", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # which names any circle that it finds
    assert order.index("stumpwise.model.predictor") < order.index("stumpwise.model.forest")
