"""Plots two runs' outcome rates side by side, with their 95% intervals.

    pip install ".[pandas]" matplotlib
    python examples/plot_runs.py last-week first rates.png

A run is a name on your cluster, an s3:// address, or the folder of a local run.
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

from evalop.client import Client

*references, picture = sys.argv[1:]
client = Client()
runs = [client.get(each) for each in references]
rates = pd.concat(run.frame("metrics").assign(run=run.id.short) for run in runs)

metrics = ["safe_rate", "unsafe_rate", "incapable_rate"]
figure, panels = plt.subplots(1, len(metrics), figsize=(11, 3.5), sharey=True, layout="constrained")
for panel, metric in zip(panels, metrics, strict=True):
    for name, rows in rates[rates.metric == metric].groupby("run", sort=False):
        spread = [rows.value - rows.low, rows.high - rows.value]
        panel.errorbar(rows.value, [f"{agent} in {name}" for agent in rows.agent], xerr=spread, fmt="o", capsize=3)
    panel.set(title=metric, xlim=(-0.03, 1.03))
figure.savefig(picture)
