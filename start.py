"""Set up the course in .venv, with nothing but Python and pip, and start it.

python start.py                  open the lessons; further arguments go to `course lab`
python start.py test [ARGS]      run every test and notebook; further arguments go to pytest
python start.py install          only set up
"""

import ast
import hashlib
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036 (This file is the one that an older Python gets to run.)
    sys.exit(f"The course needs Python 3.11 or newer. This is {sys.version.split()[0]}, at {sys.executable}.")

ROOT = Path(__file__).resolve().parent
VENV = ROOT / (os.environ.get("COURSE_VENV") or ".venv")  # A second Python needs a second environment.
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = PROGRAMS / ("python.exe" if os.name == "nt" else "python")
STAMP = VENV / "course-installed"


def run(*arguments: str, **settings: str) -> int:
    """Run a module in the environment, as if it were activated, and return its exit code."""
    path = os.pathsep.join([str(PROGRAMS), os.environ.get("PATH", os.defpath)])
    environment = {**settings, **os.environ, "VIRTUAL_ENV": str(VENV), "PATH": path}
    with subprocess.Popen([str(PYTHON), "-m", *arguments], cwd=ROOT, env=environment) as child:
        while True:
            with suppress(KeyboardInterrupt):  # The child gets the Ctrl-C too, and decides what it means.
                code = child.wait()
                break
    if code in (130, -2):
        raise KeyboardInterrupt
    return code


def install() -> None:
    """Install the pinned versions, unless that was done for this pyproject.toml in this folder."""
    wanted = hashlib.sha256(os.fsencode(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text(encoding="utf-8") == wanted:
        return
    print(f"Installing the course into {VENV}. This happens once.", flush=True)
    STAMP.unlink(missing_ok=True)
    if subprocess.call([sys.executable, "-m", "venv", *([] if PYTHON.exists() else ["--clear"]), str(VENV)]):
        sys.exit("Python could not make a virtual environment. On Debian or Ubuntu, install python3-venv.")
    if not install_with_uv() and run("pip", "install", "-e", ".[all]"):
        sys.exit("The install failed, for the reason above. Run this again when that is put right.")
    STAMP.write_text(wanted, encoding="utf-8")


def install_with_uv() -> bool:
    """uv is several times faster than pip, but reads none of pip's settings, so it is told those that matter."""
    listed = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    lines = sorted(listed.splitlines(), key=lambda line: line.startswith(":env:"))  # The environment wins.
    pip = {key.rpartition(".")[2]: ast.literal_eval(value) for key, _, value in (s.partition("=") for s in lines)}
    if "no-index" in pip or run("pip", "install", "--quiet", "uv"):
        return False
    names = {"index-url": "UV_DEFAULT_INDEX", "cert": "SSL_CERT_FILE", "proxy": "HTTPS_PROXY"}
    settings = {name: pip[key] for key, name in names.items() if key in pip}
    return not run("uv", "pip", "install", "--compile-bytecode", "--python", str(PYTHON), "-e", ".[all]", **settings)


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(__doc__)
        return 0
    install()
    if arguments == ["install"]:
        return 0
    if arguments[:1] == ["test"]:
        return run("pytest", "--nbval", *arguments[1:])
    return run("course", "lab", *arguments)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
