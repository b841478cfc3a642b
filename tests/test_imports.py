import ast
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import stumpwise


def test_no_imports_go_in_a_circle():
    """Imports for type checking, and those inside functions, count too."""
    graph = grimp.build_graph("stumpwise", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())  # which names any circle that it finds
    assert order.index("stumpwise.model.predictor") < order.index("stumpwise.model.forest")


def test_no_two_classes_share_a_name():
    """But for `stumpwise.dask`'s estimators, so that moving to a cluster changes one import."""
    names = Counter(
        node.name.lstrip("_")
        for path in Path(stumpwise.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    repeated = {name: count for name, count in names.items() if count > 1}
    assert repeated == {"AdaBoostClassifier": 2, "AdaBoostRegressor": 2}
