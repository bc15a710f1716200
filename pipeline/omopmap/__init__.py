"""Map a health database's data dictionary to the OMOP Common Data Model."""
