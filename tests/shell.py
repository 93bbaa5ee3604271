"""Running the installed commands as a user would."""

import json
import os
import subprocess
import sys
from pathlib import Path

ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


def run(line, status=0, **options):
    command = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(command, capture_output=True, env=ENVIRONMENT, **({"input": b""} | options))
    assert done.returncode == status, done.stderr.decode()
    assert b"Traceback" not in done.stderr and b"Warning" not in done.stderr
    return done


def scores(line):
    return json.loads(run(f"{line} --json").stdout)


def refusal(line, **options):
    """The single line with which a command refuses."""
    (message,) = run(line, status=2, **options).stderr.decode().splitlines()
    return message
