"""Ranking OMOP concepts for a source's codes."""

from omopmap.coding.offers import Precedent
from omopmap.coding.ranking import Ranking, rank
from omopmap.coding.search import search
from omopmap.coding.shortlists import Shortlists, coding_version, shortlist

__all__ = ["Precedent", "Ranking", "Shortlists", "coding_version", "rank", "search", "shortlist"]
