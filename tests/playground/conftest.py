import re
import subprocess
import sys

import pytest


@pytest.fixture(scope="package")
def address(tmp_path_factory):
    """A playground that the command started, on a small table of its own."""
    table = tmp_path_factory.mktemp("playground") / "given.csv"
    table.write_text("age,height\n" + "".join(f"{n % 17},{80 + n % 17 * 5.5}\n" for n in range(60)))
    command = [sys.executable, "-m", "nudgenet", "playground", table, "--port=0", "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search("http.*/", line)))
        finally:
            server.terminate()
