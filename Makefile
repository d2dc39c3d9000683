# Every target sets up what it needs in .venv. `make VERBOSE=1 ...` shows the commands.
PYTHON ?= python3
BIN := .venv/bin
KERNELS := $(wildcard fastml/_kernels/*.pyx $(addprefix fastml/_kernels/*/*.,pyx pxd))
KERNEL_SOURCES := setup.py fastml/_kernels/common/simd.h $(KERNELS)
# scikit-learn's and NumPy's idle threads would spin on the cores that the other test processes need.
PYTEST := OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest -q -n auto --dist worksteal
# Python compiles and caches the few modules that are imported, which is quicker than having pip compile them all.
PIP_INSTALL := $(BIN)/python -m pip install -q --no-compile
unexport PYTHONDONTWRITEBYTECODE
SIZE ?= 1
PEERS ?= .venv/peers.done

.PHONY: build build-all demo test test-all conformance gallery huge sanitize aarch64 macos no-avx wheel installs lint docs docs-serve docs-outputs bench sweep bench-docs clean
$(VERBOSE).SILENT:

build: build/native.done

build-all: build/levels.done

demo: build
	$(BIN)/python examples/demo.py

test: build .venv/test.done
	echo "Running the tests"
	$(PYTEST) -m "not slow" $(ARGS)

# The many short tests come last, so that no core idles while another finishes a long one.
test-all: build-all .venv/test.done
	echo "Running the kernel tests at the other instruction sets"
	$(PYTEST) tests/other_levels.py
	echo "Running the slow tests"
	$(PYTEST) -m slow
	$(MAKE) --no-print-directory test

conformance: build .venv/test.done
	echo "Running scikit-learn's tests on fastml"
	$(BIN)/python -m tests.conformance $(ARGS)

gallery: build .venv/test.done .venv/gallery.done
	$(BIN)/python -m tests.gallery $(ARGS)

huge: build .venv/test.done
	$(BIN)/pytest -q tests/promises/huge.py tests/promises/capped.py $(ARGS)

sanitize: .venv/test.done
	scripts/sanitize.sh $(ARGS)

aarch64: .venv/ready
	scripts/aarch64.sh $(ARGS)

macos: .venv/macos.done
	scripts/macos.sh

no-avx: build-all .venv/test.done
	scripts/no-avx.sh $(ARGS)

# From the sdist, so that no earlier build gets in. Python's own linker flags would record the path of its library.
wheel: .venv/wheel.done
	echo "Building a wheel with every instruction set, which takes several minutes"
	rm -rf build/dist
	LDSHARED="$(CC) -shared" $(BIN)/python -m build --quiet --outdir build/dist
	$(BIN)/auditwheel repair --patcher none --wheel-dir dist build/dist/*.whl

installs:
	scripts/installs.sh $(ARGS)

lint: .venv/lint.done .venv/test.done
	echo "Running ruff, cython-lint and mypy"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $(KERNELS)
	$(BIN)/mypy

# The site reads docstrings from the sources, so it needs no kernels.
docs: .venv/docs.done
	echo "Building the manual into build/site"
	$(BIN)/mkdocs build --strict

docs-serve: .venv/docs.done
	$(BIN)/mkdocs serve

docs-outputs: build .venv/test.done
	$(BIN)/python -m docs.tools.snippets $(ARGS)
	$(if $(ARGS),,$(BIN)/python examples/shapes.py --out docs/images >/dev/null)

bench: build .venv/test.done $(PEERS)
	$(BIN)/pytest -q -rs bench --size $(SIZE) --benchmark-json build/bench.json --benchmark-quiet $(ARGS)
	$(BIN)/python -m bench.report build/bench.json

sweep: build .venv/test.done $(PEERS)
	for part in sweep options screens quality cores on_dask; do $(BIN)/python -m bench.$$part $(ARGS) || exit; done

bench-docs:
	$(BIN)/python -m bench.report build/bench.json --docs

clean:
	rm -rf build dist *.egg-info
	find fastml/_kernels -name '*.so' -delete
	find fastml/_kernels -type d -empty -delete

# The checkout joins the environment's path, so that an edit needs no reinstall.
.venv/ready: pyproject.toml
	echo "Installing the dependencies into .venv"
	$(PYTHON) -m venv .venv
	$(PIP_INSTALL) --upgrade "pip>=25.1"
	$(BIN)/python -c "import tomllib; print(*tomllib.load(open('$<', 'rb'))['project']['dependencies'], sep='\n')" > $@.txt
	$(PIP_INSTALL) --group build -r $@.txt
	pwd > "$$($(BIN)/python -c "import sysconfig; print(sysconfig.get_path('purelib'))")/fastml.pth"
	touch $@

.venv/%.done: .venv/ready
	echo "Installing the $* group into .venv"
	$(PIP_INSTALL) --group $*
	touch $@

build/native.done: $(KERNEL_SOURCES) .venv/ready
	echo "Compiling the kernels for this processor, which takes a minute or two the first time"
	FASTML_BUILD_LEVELS=native $(BIN)/python setup.py -q build_ext --inplace
	touch $@

build/levels.done: build/native.done
	echo "Compiling the kernels for the other instruction sets that this processor runs"
	FASTML_BUILD_LEVELS=runnable $(BIN)/python setup.py -q build_ext --inplace
	touch $@
