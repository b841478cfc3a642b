"""From the folds' boosted models to one short table of points."""
