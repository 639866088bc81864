"""The learning algorithms, one to a file. Start with `pla.py` and `pocket.py`.

`history.py` and `problem.py` hold what a learner that is a function returns and is given.
`pipeline/components/learners.py` lists the ways in which a learner can be written.
"""
