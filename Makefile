# `make run` installs into .venv what everyday use needs. The other targets install everything.

PYTHON ?= python3
BIN := .venv/bin
OUT := out
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check
# requirements.txt leaves torch out, so that pip may take the build that suits the machine.
TORCH ?= torch==2.13.0
SPACY_MODEL := en_core_web_sm
SPACY_MODEL_VERSION := 3.8.0
AXE_VERSION := 4.14.1
AXE := .venv/axe/axe-core-$(AXE_VERSION).tgz

.PHONY: setup run test lint
.DELETE_ON_ERROR:

setup: .venv/extras .venv/tagger .venv/dbt/installed $(if $(shell command -v npm),$(AXE))

run: .venv/installed
	$(BIN)/omopmap add example examples/dictionary.csv --no-train
	$(BIN)/omopmap dag omop_map
	$(BIN)/omopmap build --dictionary examples/dictionary.csv --mapping examples/mapping.csv \
		--values examples/values.csv --data examples/rows --vocabulary examples/vocabulary \
		--out "$(OUT)/example.duckdb"

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

lint: .venv/extras
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11, 5) and "omopmap needs Python 3.11.5 or later, and this is %d.%d.%d. Install one, as with pyenv, uv or conda, then: make PYTHON=/its/path" % sys.version_info[:3])'
	$(PYTHON) -m venv .venv
	$(INSTALL) --constraint requirements.txt --editable .
	touch $@

.venv/extras: .venv/installed
	$(INSTALL) $(TORCH) --requirement requirements.txt
	touch $@

# The tests run the exported project with dbt, whose pins conflict with Airflow's. From 1.12 on,
# installing dbt-core downloads a program from GitHub.
.venv/dbt/installed: | .venv/installed
	$(PYTHON) -m venv .venv/dbt
	.venv/dbt/bin/pip install --quiet --disable-pip-version-check dbt-core==1.11.17 dbt-duckdb==1.12.0 \
		$$(grep -o '^duckdb==[^ ]*' requirements.txt)
	touch $@

# The tests check every page with axe-core. Without npm, those tests skip.
$(AXE): | .venv/installed
	mkdir -p $(@D)
	cd $(@D) && npm pack --silent axe-core@$(AXE_VERSION) && tar -xzf $(@F) package/axe.min.js

# spaCy's tagger is not on PyPI. Only training in the paper's configuration needs it.
.venv/tagger: | .venv/extras
ifneq ($(shell command -v micromamba),)
	micromamba create -y -q -p .venv/spacy-model -c conda-forge --no-deps spacy-model-$(SPACY_MODEL)=$(SPACY_MODEL_VERSION)
	cp -R .venv/spacy-model/$(SPACY_MODEL)* "$$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')"
	rm -r .venv/spacy-model
else
	$(BIN)/python -m spacy download $(SPACY_MODEL)-$(SPACY_MODEL_VERSION) --direct
endif
	touch $@
