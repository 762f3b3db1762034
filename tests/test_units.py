"""Runs every cmocka program, of both builds."""
import os
import re
import subprocess

import pytest

from harness import BUILDS, NO_REFERENCE_DATA, ROOT, SANITIZER_ENVIRONMENT

UNITS = sorted(f"{path.parent.name}_{path.stem[len('test_'):]}" for path in ROOT.glob("tests/*/test_*.c"))


@pytest.mark.parametrize("build", BUILDS)
@pytest.mark.parametrize("unit", UNITS)
def test_unit(unit, build):
    result = subprocess.run([BUILDS[build] / "tests" / "unit" / unit], env={**os.environ, **SANITIZER_ENVIRONMENT},
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace", timeout=300)
    assert result.returncode == 0, result.stdout
    skipped = sorted(set(re.findall(r"\[  SKIPPED \] (\w+)$", result.stdout, re.MULTILINE)))
    if skipped:
        why = NO_REFERENCE_DATA if NO_REFERENCE_DATA in result.stdout else "not possible here"
        pytest.skip(f"{why}: {', '.join(skipped)}; its other tests passed")
    assert "[       OK ]" in result.stdout
