"""Reproducing Zhu and Tan (2020): the experiments, their figures, and a check of the paper's claims."""
