"""Run folders, checkpoints, figures and reports. Nothing here uses MPI."""
