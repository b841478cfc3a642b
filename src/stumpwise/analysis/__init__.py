"""From a file to a scored model: the decisions that a careful colleague would make.

`matching` and `predictions` import no scikit-learn, so that predicting starts quickly.
"""
