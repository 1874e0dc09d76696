"""Install the course as a user would, from a wheel and from a git URL: `python scripts/install_copies.py DIR`.

Each goes into a fresh environment in DIR, with no extras and no pins. This needs the network, so it is not a test.
`INSTALLED_COPIES=DIR pytest tests/test_installed.py` then tries them. The git copy is of the last commit.
"""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True)


def install(folder: Path, requirement: str | Path) -> None:
    run("venv", "--without-pip", folder)
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if find_spec("uv"):
        run("uv", "pip", "install", "--quiet", "--no-config", "--python", python, requirement)
    else:
        run("pip", "--python", python, "install", "--quiet", requirement)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    target = Path(sys.argv[1]).resolve()
    target.mkdir(parents=True)  # It must be new, or the environments would not be fresh.
    run("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", target, ROOT)
    install(target / "wheel", next(target.glob("*.whl")))
    install(target / "git", f"git+{ROOT.as_uri()}")
