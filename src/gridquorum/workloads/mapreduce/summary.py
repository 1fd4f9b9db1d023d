"""What a MapReduce run says of itself."""

from collections.abc import Iterable, Iterator
from typing import Any

from gridquorum.coding.load import optimal_load
from gridquorum.workloads.mapreduce.reducing import Reduces
from gridquorum.workloads.mapreduce.setup import Setup

__all__ = ["summarize"]


def summarize(setup: Setup, reduces: Reduces, writers: Iterable[int]) -> dict[str, Any]:
    """The summary, from the notes on every shuffle that a node finished."""
    assert reduces.latest
    layout, table = reduces.latest.layout, setup.table
    notes = [note for _, note in reduces.notes]
    payload = sum(note.payload_bytes for note in notes)
    used = {*reduces.latest.partners, *writers}
    # The deadline or deaths may have changed the quorum, but not to one that the theorem lacks.
    quorum = max(len(used), table.nodes - int(table.replicas) + 1)
    summary = {
        "status": "complete",
        "lost": [node for node in range(table.nodes) if node not in used],
        "shuffle": "coded" if setup.is_coded else "uncoded",
        "placement": "+".join(dict.fromkeys(setup.designs)),
        "shuffle_load": payload / layout.total_bytes if layout.total_bytes else 0.0,
        "optimal_load": float(optimal_load(table.nodes, quorum, table.replicas)),
        "shuffle_seconds": round(sum(reduces.seconds.values()), 3),
        "payload_bytes": payload,
        "intermediate_bytes": layout.total_bytes,
        "wire_bytes": sum(note.wire_bytes for note in notes),
        "spilled_bytes": sum({node: note.spilled_bytes for node, note in reduces.notes}.values()),
        "nondeterministic_files": reduces.differing,
        "fetched_values": sum(note.fetched for note in notes),
    }
    return summary | {"warnings": list(_warnings(summary))}


def _warnings(summary: dict[str, Any]) -> Iterator[str]:
    """What the user should know of a result, although it is right."""
    if files := summary["nondeterministic_files"]:
        yield (
            f"map_file is not deterministic: the checksums of {files} of the files differ between "
            "nodes, so one copy of each was used throughout, and sent uncoded"
        )
    if values := summary["fetched_values"]:
        yield f"{values} of the decoded values failed their checksums, and were fetched uncoded"
