"""How well a draft's precision and F-measure can be estimated before it is signed.

    OMOPMAP_DATA=DIR python benchmarks/calibrator_drafts.py [--seed N]

An estimator is informative for a measure only if all of these hold. They were fixed before any
result was seen.

1. On each set of simulated drafts, its mean absolute error is at most 0.8 of the best constant's.
   That constant is the set's own median, which no estimator could know.
2. On each of those sets, its error is below that of every plain baseline.
3. On the five people's histories, its error is below that of the best constant for the training
   simulation, which is all that the bundled calibrator has seen.

Estimators are designed on seed 0, and judged on the default seed and the people.
"""
