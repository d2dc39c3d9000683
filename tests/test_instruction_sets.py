import importlib
from pathlib import Path

import pytest

import fastml._kernels
from fastml._kernels import LEVEL, add_level_folders
from tests.programs import ROOT, run

KERNELS = sorted((ROOT / "fastml/_kernels").rglob("*.pyx"))


@pytest.mark.parametrize("source", KERNELS, ids=lambda source: f"{source.parent.name}.{source.stem}")
def test_a_kernel_is_loaded_from_the_build_that_it_declares(source):
    loaded = importlib.import_module(".".join(source.relative_to(ROOT).with_suffix("").parts))
    without_dotprod = LEVEL.replace("dotprod", "baseline")
    folders = {
        "# build: simd": without_dotprod.removesuffix("vnni"),
        "# build: simd, vnni": without_dotprod,
        "# build: simd, vnni, dotprod": LEVEL,
    }
    declaration = source.read_text("utf-8").partition("\n")[0]
    assert declaration in folders or not declaration.startswith("#")
    assert Path(loaded.__file__).parent.name == folders.get(declaration, source.parent.name)


@pytest.mark.parametrize(
    ("level", "folders"),
    [("avx512vnni", ["avx512vnni", "avx512"]), ("avx2", ["avx2"]), ("dotprod", ["dotprod", "baseline"])],
)
def test_a_level_falls_back_only_on_one_of_the_same_width(monkeypatch, level, folders):
    monkeypatch.setattr(fastml._kernels, "LEVEL", level)
    add_level_folders(search_path := ["kernels"])
    assert search_path == ["kernels", *(f"kernels/{folder}" for folder in folders)]


def test_a_level_that_cannot_run_is_an_error():
    done = run("-c", "import fastml", check=False, FASTML_SIMD="avx1024")
    assert done.returncode == 1
    assert "FASTML_SIMD='avx1024' cannot run" in done.stderr
