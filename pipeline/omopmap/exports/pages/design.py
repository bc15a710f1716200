"""The ETL design document: each CDM table with its arrows, logic and coverage."""

from omopmap.exports.pages.diagram import diagram
from omopmap.exports.pages.rendering import render
from omopmap.exports.specification import Specification


def design_document(specification: Specification) -> bytes:
    diagrams = {
        table: {
            source: diagram(pairs, lambda pair: (pair.source_column, pair.target_column))
            for source, pairs in sources.items()
        }
        for table, sources in specification.flows.items()
    }
    return render("design.html", specification, diagrams=diagrams)
