"""Starts the hook from its virtual environment, or from a spare copy while that is gone.

Otherwise `rm -rf .venv` would block every later call, and `pip install` among them.
It runs before each call, so it imports little until it must.
"""

import os
import sys

SPARE = os.path.join(os.path.dirname(__file__), "spare.pyd" if os.name == "nt" else "spare.so")


def native_module(script: str) -> str:
    environment = os.path.dirname(os.path.dirname(os.path.realpath(script)))
    if os.name == "nt":
        return os.path.join(environment, "Lib", "site-packages", "cedargate", "_native.pyd")
    version = next(name for name in os.listdir(f"{environment}/lib") if name.startswith("python"))
    return f"{environment}/lib/{version}/site-packages/cedargate/_native.abi3.so"


def keep(module: str) -> None:
    own = os.stat(module)
    # An installer may link a file from its cache, with that file's old time.
    stamp = (own.st_size, int(own.st_mtime))
    if os.path.exists(SPARE) and (os.path.getsize(SPARE), int(os.path.getmtime(SPARE))) == stamp:
        return
    import shutil

    # Another hook may be loading the spare.
    draft = f"{SPARE}.{os.getpid()}"
    try:
        shutil.copy2(module, draft)
        os.replace(draft, SPARE)
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def run_installed(command: list[str]) -> int:
    if os.name != "nt":
        os.execv(command[0], command)
    # On Windows `execv` would end this process before the answer.
    import subprocess

    return subprocess.call(command)


def run_spare(arguments: list[str]) -> int:
    from importlib.machinery import ExtensionFileLoader, ModuleSpec
    from importlib.util import module_from_spec

    loader = ExtensionFileLoader("_native", SPARE)
    module = module_from_spec(ModuleSpec("_native", loader, origin=SPARE))
    loader.exec_module(module)
    return int(module.run_command(arguments))


def main(command: list[str]) -> int:
    try:  # noqa: SIM105
        keep(native_module(command[0]))
    except (OSError, StopIteration):
        # The call needs no spare, and the next one tries again.
        pass
    try:
        return run_installed(command)
    except FileNotFoundError:
        return run_spare(command[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
