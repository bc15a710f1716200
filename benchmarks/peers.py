"""Run a peer on a dictionary and the CDM, as plain CSVs: `peers.py coma|magneto SOURCE TARGET`.

It needs only pandas and that peer, so that each can have an environment of its own. Both were built
for tables with data, so a dictionary is not their best case.
"""

import sys

import pandas as pd


def frame(file):
    """One row: a column for each `table.column`, holding its description."""
    rows = pd.read_csv(file, dtype=str, keep_default_na=False)
    return pd.DataFrame([rows.column_description.tolist()], columns=rows.table + "." + rows.column)


def coma(source, target):
    from valentine import valentine_match
    from valentine.algorithms import Coma

    return valentine_match([source, target], Coma(use_instances=False, delta=1.0))


def magneto(source, target):
    import bdikit

    return bdikit.rank_schema_matches(
        source, target, top_k=10, method="magneto_zs_bp", use_cache=False
    )


if __name__ == "__main__":
    peer, *files = sys.argv[1:]
    print(len({"coma": coma, "magneto": magneto}[peer](*map(frame, files))), "matches")
