#!/usr/bin/env bash
# Installs the last commit as users do, into clean environments outside the checkout, and tests each installation.
# Arguments choose among wheel, sdist and git. Needs GCC, Clang, Graphviz and the three Pythons below.
source scripts/common.sh
: "${PYTHON311:=python3.11}" "${PYTHON312:=python3.12}" "${PYTHON313:=python3.13}"
work=$(mktemp -d)
echo "Working in $work, which a failure leaves in place."
cd "$work"
git clone -q "$checkout" source

# pyproject.toml's lower bounds, as pins.
grep -oE '"[A-Za-z]+>=[0-9.]+"' source/pyproject.toml | tr -d '"' | sed 's/>=/==/' | sort -u >oldest.txt
echo "pyparsing<3.3" >>oldest.txt # later ones warn about what the oldest matplotlib calls

# Installs with the Python $2, into the folder $1, what the remaining arguments ask of pip.
install_and_test() (
    "$2" -m venv "$1"
    cd "$1"
    if [ "$1" = wheel ]; then # it must need no compiler
        for program in cp diff dot find git sort; do ln -s "$(command -v $program)" bin; done
        PATH=$PWD/bin
    fi
    bin/pip install -q "${@:3}"
    bin/python -c "import fastml; fastml.show_config()"
    cp -r ../source/{bench,examples,tests,conftest.py,pyproject.toml} .
    bin/python examples/demo.py # on the declared dependencies alone

    installed=$(echo lib/python*/site-packages/fastml)
    diff <(git -C ../source/fastml ls-files ':!*.pyx' ':!*.pxd' ':!*.h' | sort) \
        <(find "$installed" -type f ! -name '*.so' ! -name '*.pyc' -printf '%P\n' | sort)

    bin/pip install -q -c "${pins:-/dev/null}" hypothesis matplotlib pandas polars pytest
    bin/python -c "import importlib.util; assert not importlib.util.find_spec('sklearn')"
    bin/pytest -q -rs tests/test_examples.py tests/saved --pyargs fastml -k "not with_scikit_learn and not _sklearn"
)

for kind in ${@:-wheel sdist git}; do
    echo "== $kind"
    case $kind in
    wheel)
        PIP_CONSTRAINT=$work/oldest.txt make -C source wheel CC=gcc PYTHON="$PYTHON311"
        pins=$work/oldest.txt install_and_test wheel "$PYTHON311" --only-binary :all: -c "$work/oldest.txt" \
            "$work"/source/dist/*manylinux*.whl
        ;;
    sdist)
        make -C source .venv/wheel.done PYTHON="$PYTHON311"
        source/.venv/bin/python -m build --quiet --sdist --outdir dist source
        CC=clang install_and_test sdist "$PYTHON312" "$work"/dist/*.tar.gz
        # Nothing else tests what Clang makes of the kernels.
        sdist/bin/pip install -q --upgrade "pip>=25.1"
        (cd sdist && bin/pip install -q --group test && test_kernels bin/python)
        ;;
    git) CC=gcc install_and_test git "$PYTHON313" "git+file://$work/source" ;;
    *) echo "Choose among wheel, sdist and git." >&2 && exit 2 ;;
    esac
done
rm -rf "$work"
