BIN := .venv/bin
# An installed runtime stays: the two overwrite each other.
RUNTIME ?= $(shell if ls -d .venv/lib/*/site-packages/onnxruntime-* >/dev/null 2>&1; then echo cpu; \
	elif nvidia-smi >/dev/null 2>&1; then echo gpu; else echo cpu; fi)
BUILT_IN := signgloss/model/builtin
# pip by default, since uv does not read a user's settings for pip.
INSTALL ?= $(BIN)/python -m pip install

.PHONY: run lint test kenlm benchmark demo isl-emergency FORCE

run: .venv/serving
	$(BIN)/signgloss serve

lint: .venv/developing
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

test: export SIGNGLOSS_LANDMARKS ?= $(CURDIR)/.venv/landmarks
test: lint .venv/landmarks/fetched
	$(BIN)/python -m compileall -q signgloss
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

# MediaPipe's networks, from their makers' wheel.
.venv/landmarks/fetched: signgloss/training/landmarks/pretrained.py | .venv/developing
	$(BIN)/python scripts/landmarks_from_wheel.py $(@D)
	touch $@

# KenLM's own scorer, which some tests compare against. Needs a C++ compiler.
kenlm: $(BIN)/kenlm-query

# make benchmark CLIPS="a.mp4 b.mp4"
benchmark: .venv/benchmarking
	$(BIN)/python benchmarks/beam_search.py
	$(if $(CLIPS),$(BIN)/python benchmarks/speed.py $(CLIPS),@echo 'Set CLIPS to time the service too.')

demo: .venv/developing
	rm -rf runs/$@
	$(BIN)/signgloss draw --out runs/$@/corpus
	$(BIN)/python scripts/draw_samples.py runs/$@/corpus
	$(call rebuild,runs/$@/corpus)

# make isl-emergency CORPUS=path/to/corpus
isl-emergency: .venv/developing
	$(if $(CORPUS),,$(error set CORPUS to the isl-emergency corpus folder))
	rm -rf runs/$@
	$(call rebuild,$(CORPUS))

.PHONY: check-image pins

# Builds the CPU image and has it answer a clip. The script lists its settings.
check-image:
	docker/check.sh

# Pins the images' dependencies anew. `make pins UPGRADE=` moves only what pyproject.toml forces.
UPGRADE ?= --upgrade
pins: .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --upgrade uv
	for runtime in cpu gpu; do \
		$(BIN)/uv pip compile pyproject.toml --extra $$runtime $(UPGRADE) --quiet \
			--universal --python-version $$(cat .python-version) --only-binary :all: \
			--no-annotate --custom-compile-command "make pins" -o docker/requirements-$$runtime.txt || exit; \
	done

define rebuild
	$(BIN)/signgloss train "$(1)" --out runs/$@/run
	$(BIN)/signgloss export runs/$@/run --out runs/$@/model --compact \
		--description "$$(cat $(BUILT_IN)/$@.txt)"
	rm -rf $(BUILT_IN)/$@
	cp -r runs/$@/model $(BUILT_IN)/$@
endef

# Checked every time. The file changes only with a new environment, which then gets its packages.
.venv/pyvenv.cfg: FORCE
	@scripts/make_venv.sh

.venv/serving: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable ".[$(RUNTIME)]"
	touch $@

.venv/developing: pyproject.toml .venv/pyvenv.cfg
	$(INSTALL) --quiet --editable ".[$(RUNTIME),train,captions,dev]"
	touch $@ .venv/serving

.venv/benchmarking: .venv/developing
	$(BIN)/python -m pip install --quiet --editable ".[benchmark]"
	touch $@

# KenLM's Python module does not compile on 3.14, but the programs in the same archive do.
$(BIN)/kenlm-query: .venv/pyvenv.cfg
	rm -rf .venv/kenlm
	$(BIN)/python -m pip download --quiet --no-deps --no-binary kenlm --dest .venv/kenlm kenlm==0.3.0
	cd .venv/kenlm && tar -xzf kenlm-*.tar.gz --strip-components 1 && \
		$(CXX) -std=c++11 -w -I. -DNDEBUG -DKENLM_MAX_ORDER=6 -o ../bin/kenlm-query lm/query_main.cc \
			$$(ls lm/*.cc util/*.cc util/double-conversion/*.cc | grep -Ev '(main|test)\.cc$$')
	rm -rf .venv/kenlm
