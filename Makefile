# Every target sets up what it needs in .venv.
PYTHON ?= python3
BIN := .venv/bin
KERNEL_SOURCES := setup.py $(wildcard $(addprefix fastml/_kernels/*.,pyx pxd h))
SIZE ?= 1
PEERS ?= .venv/peers.done

.PHONY: build demo test conformance huge sanitize aarch64 no-avx installs lint bench sweep bench-docs clean

build: build/kernels.done

demo: build
	$(BIN)/python examples/demo.py

test: build/portable512.done .venv/test.done
	$(BIN)/pytest -q -n auto --dist worksteal $(ARGS)

conformance: build .venv/test.done
	$(BIN)/python -m tests.conformance $(ARGS)

huge: build .venv/test.done
	$(BIN)/pytest -q tests/promises/huge.py tests/promises/capped.py $(ARGS)

sanitize: .venv/test.done
	scripts/sanitize.sh $(ARGS)

aarch64: .venv/ready
	scripts/aarch64.sh $(ARGS)

no-avx: build .venv/test.done
	scripts/no-avx.sh $(ARGS)

installs:
	scripts/installs.sh $(ARGS)

lint: .venv/lint.done .venv/test.done
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint fastml/_kernels/*.pyx fastml/_kernels/*.pxd
	$(BIN)/mypy

bench: build .venv/test.done $(PEERS)
	$(BIN)/pytest -q -rs bench --size $(SIZE) --benchmark-json build/bench.json --benchmark-columns min,rounds $(ARGS)
	$(BIN)/python -m bench.report build/bench.json

sweep: build .venv/test.done $(PEERS)
	for part in sweep screens spread; do $(BIN)/python -m bench.$$part $(ARGS) || exit; done

bench-docs:
	$(BIN)/python -m bench.report build/bench.json --docs

clean:
	rm -rf build dist *.egg-info $(addprefix fastml/_kernels/,*.so baseline avx2 avx512 avx512vnni portable512)

# The checkout joins the environment's path, so that an edit needs no reinstall.
.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q --upgrade "pip>=25.1"
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('$<', 'rb'))['project']['dependencies'], sep='\n')" > $@.txt
	$(BIN)/pip install -q --group build -r $@.txt
	pwd > "$$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")/fastml.pth"
	touch $@

.venv/%.done: .venv/ready
	$(BIN)/pip install -q --group $*
	touch $@

build/kernels.done: $(KERNEL_SOURCES) .venv/ready
	$(BIN)/python setup.py -q build_ext --inplace
	touch $@

build/portable512.done: build/kernels.done
	FASTML_BUILD_LEVELS=portable512 $(BIN)/python setup.py -q build_ext --inplace
	touch $@
