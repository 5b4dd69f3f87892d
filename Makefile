PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test installs lint types fits clean

demo: .venv/installed
	$(BIN)/lookwho demo

test: lint types
	$(BIN)/pytest

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .

# mypy cannot follow the editable install's mapping of folders, so it reads a tree of links.
types: .venv/installed
	@rm -rf build/typed && mkdir -p build/typed/lookwho
	@ln -s "$(CURDIR)"/app/* $(foreach folder,actors configs core hardware papers,"$(CURDIR)/$(folder)") build/typed/lookwho
	$(BIN)/mypy -p lookwho

# Installs the wheel as users get it: with the newest libraries, and with the oldest that pyproject.toml allows.
NEWEST_PYTHON ?= python3.13
OLDEST_PYTHON ?= python3.11
installs: build/install-newest build/install-oldest

build/wheel: .venv/installed FORCE
	rm -rf $@ build/lib
	$(BIN)/pip wheel --quiet --no-deps --no-build-isolation --wheel-dir $@ .
	sed -nE '/^dependencies/,/^]/s/^ *"([^>]+)>=([^,"]+).*/\1==\2/p' pyproject.toml > $@/oldest.txt

build/install-%: build/wheel
	$(if $(filter newest,$*),$(NEWEST_PYTHON),$(OLDEST_PYTHON)) -m venv --clear $@
	$@/bin/pip install --quiet --no-compile $(if $(filter oldest,$*),--constraint $</oldest.txt) \
		"$$(echo $</*.whl)[transcribe]" hypothesis pytest pytest-timeout
	$@/bin/pytest --quiet --disable-warnings -p no:cacheprovider --basetemp $@/tmp tests/test_first_steps.py tests/hardware/media

FORCE:

# Makes every file of the fits/ folders again, in order: each part is fitted to work with those before it.
DATA ?= ../shared/data
SET := build/fits
COMPOSE := $(BIN)/python -m lookwho.hardware.room --voices $(DATA)/voices/people --voices-from-s 8 --noise $(DATA)/noise
fit = $(BIN)/lookwho train $(2) --parts $(1) --out $(SET)/$(1).npz && install -m 644 $(SET)/$(1).npz $(wildcard core/fits/$(1).npz papers/*/fits/$(1).npz)

fits: .venv/installed
	rm -rf $(SET)
	$(COMPOSE) $(DATA)/talkers --stranger s30 --enrolment $(SET)/voices --count 40 --out $(SET)/filmed
	$(COMPOSE) $(DATA)/talkers --stranger s30 --turning --seed 50 --count 16 --out $(SET)/turning
	$(COMPOSE) $(DATA)/talkers --stranger s30 --untidy --seed 200 --count 24 --out $(SET)/untidy
	$(COMPOSE) $(DATA)/talkers --stranger s30 --untidy --seed 251 --count 2 --seconds 180 --out $(SET)/untidy
	$(COMPOSE) --seed 100 --count 30 --seconds 20 --out $(SET)/heard
	$(COMPOSE) --untidy --seed 300 --count 40 --seconds 30 --out $(SET)/heard
	$(COMPOSE) --untidy --seed 400 --count 3 --seconds 180 --out $(SET)/heard
	$(BIN)/lookwho enroll --from $(DATA)/people --gallery $(SET)/gallery.db
	$(BIN)/lookwho enroll --from $(SET)/voices --gallery $(SET)/gallery.db
	$(call fit,svm,$(SET)/filmed)
	$(call fit,background,$(SET)/filmed $(DATA)/talkers)
	$(call fit,gplm,$(DATA)/talkers --engine classic)
	$(call fit,hmm,$(DATA)/talkers)
	$(call fit,synchrony,$(DATA)/people)
	$(call fit,direction,$(DATA)/talkers $(DATA)/voices/people)
	$(call fit,fusion,$(SET)/filmed $(SET)/turning $(SET)/untidy $(SET)/heard --gallery $(SET)/gallery.db)

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@touch $@

clean:
	rm -rf .venv build *.egg-info
