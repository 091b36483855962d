"""A seeded simulation of the real engine and store, on virtual time, with a crash at any boundary.

python -m tests.simulation --seeds 2000    the long mode
python -m tests.simulation --seed 17       one run, with its story
python -m tests.simulation.mutate          break each guard once, and see the simulation fail
"""
