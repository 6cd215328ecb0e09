"""Running a suite of methods x data x seeds.

`suite` reads the file, `cells` spells it out, `plan` says what is left to do, and `job` has `pool`'s workers
do it. Nothing is imported here, since a worker must limit its threads before it loads numpy.
"""
