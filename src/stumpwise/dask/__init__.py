"""AdaBoost on Dask arrays and frames. Needs the `dask` extra.

estimators        fit, and lazy predictions (predicting)
intake, bins      classes, weights, categories and bin edges, merged from all partitions
dataset, rows     stand-ins for local rows, through which the local training code runs
cluster, host     calls to where the partitions are, and recovery when a worker is lost
partitions        X, y and the weights as matching partitions
in_process        the same training with no cluster, to compile its kernels
folders/, tasks   the commands on a folder of files
"""

from importlib.util import find_spec

if find_spec("distributed") is None:
    raise ImportError("stumpwise.dask needs Dask. Run: pip install 'dask[complete]'")

from stumpwise.dask.cluster import ClusterError
from stumpwise.dask.estimators import AdaBoostClassifier, AdaBoostRegressor

__all__ = ["AdaBoostClassifier", "AdaBoostRegressor", "ClusterError"]
