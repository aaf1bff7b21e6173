import shutil

import pytest

from tests.conftest import needs


@pytest.fixture
def prometheus():
    needs(shutil.which("prometheus") and shutil.which("promtool"), "metrics need `make prometheus`")
