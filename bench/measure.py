"""Building the test programs, and timing commands side by side."""

import os
import re
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

SOURCES = Path(__file__).parent
Command = Sequence[str | Path]


@dataclass
class Row:
    work: str
    against: str
    target: str
    result: str
    met: bool = True


def run(command: Command, check: bool = True) -> str:
    """Leading NAME=VALUE words are variables, and do not cost an `env` process."""
    words = [str(word) for word in command]
    variables = dict(os.environ)
    while re.match(r"[A-Z_]+=", words[0]):
        name, value = words.pop(0).split("=", 1)
        variables[name] = value
    done = subprocess.run(words, env=variables, capture_output=True, text=True, check=False)
    # Status 1 from cudashim may be a verdict. Anything else would be timed without doing its work.
    if done.returncode and (check or done.returncode != 1 or not done.stdout):
        raise RuntimeError(f"{words} failed:\n{done.stderr}")
    return done.stdout


def printed(command: Command) -> float:
    """The nanoseconds that the command prints, as microseconds."""
    return int(run(command)) / 1000


def elapsed(command: Command) -> float:
    start = time.perf_counter_ns()
    run(command, check=False)
    return (time.perf_counter_ns() - start) / 1000


def side_by_side(
    rounds: int, *commands: Command, clock: Callable[[Command], float] = printed
) -> list[float]:
    """Times the commands in turn, each round starting one further on. See `paired`."""
    samples = []
    for number in range(rounds + 1):
        order = [(number + i) % len(commands) for i in range(len(commands))]
        times = {i: clock(commands[i]) for i in order}
        samples.append([times[i] for i in range(len(commands))])
    return paired(samples[1:])


def paired(samples: list[list[float]]) -> list[float]:
    """The first's median, and for each other that plus its median difference within a round."""
    base = median(sample[0] for sample in samples)
    return [base + median(s[i] - s[0] for s in samples) for i in range(len(samples[0]))]


def show(microseconds: float) -> str:
    if abs(microseconds) < 1000:
        return f"{microseconds:.{1 if abs(microseconds) < 100 else 0}f} µs"
    return f"{microseconds / 1000:.{2 if microseconds < 10_000 else 0}f} ms"


def ratio(base: float, ours: float) -> str:
    return f"{ours / base:.3f}× ({show(ours)} against {show(base)})"


class Bench:
    def __init__(self, work: Path) -> None:
        self.work = work
        self.cudashim = work / "build/cudashim"
        self.shim_file = work / "build/libcudashim.so"
        self.shim = f"LD_PRELOAD={self.shim_file}"
        # In the same directory, so that finding the file costs the same.
        self.empty = f"LD_PRELOAD={self.library('build/libemptyone.so', '')}"
        self.load = self.loader("bin/load")
        self.spawn = self.compile("bin/spawn", SOURCES / "spawn.c")

    def compile(self, name: str, *arguments: str | Path) -> Path:
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        run(["cc", "-O2", "-o", path, *arguments])
        return path

    def library(self, name: str, code: str, *arguments: str | Path) -> Path:
        source = self.work / "source.c"
        source.write_text(code)
        soname = f"-Wl,-soname,{Path(name).name}"
        return self.compile(name, "-shared", "-fPIC", soname, source, *arguments)

    def loader(self, name: str, *arguments: str | Path) -> Path:
        return self.compile(name, SOURCES / "load.c", "-ldl", *arguments)

    def site(self, venv: str) -> Path:
        return next((self.work / venv).glob("lib/python*/site-packages"))

    def python(self, venv: str, timed: str, before: str = "") -> Command:
        """A command that prints how long the statement `timed` takes."""
        code = (
            f"import ctypes, os, time\n{before}\nos.getppid()\nt = time.perf_counter_ns()\n{timed}"
        )
        code += "\nt = time.perf_counter_ns() - t\nos.getppid()\nprint(t, flush=True)\nos._exit(0)"
        return [self.work / venv / "bin/python", "-c", code]

    def install_module(self, venv: str) -> None:
        """Puts the Python module into an environment, as the wheel would."""
        package = self.site(venv) / "cudashim"
        package.mkdir(exist_ok=True)
        for file in (*(SOURCES.parent / "python/cudashim").glob("*.py"), self.shim_file):
            (package / file.name).write_bytes(file.read_bytes())

    def enabled_twin(self, venv: str) -> str:
        """The name of a copy of the environment, made of hard links, that is enabled."""
        twin = f"{venv}-enabled"
        if not (self.work / twin).exists():
            run(["cp", "-al", self.work / venv, self.work / twin])
            run([f"VIRTUAL_ENV={self.work / twin}", self.cudashim, "enable"])
        return twin

    def starts(self, rounds: int, *commands: Command) -> list[float]:
        words = [word for command in commands for word in (";", *command)][1:]
        lines = run([self.spawn, str(rounds), *words]).splitlines()
        return paired([[int(word) / 1000 for word in line.split()] for line in lines])

    def calls(self, command: Command) -> list[str]:
        """The system calls of the timed part if the command marks one, else all."""
        trace = self.work / "trace"
        variables = [str(word) for word in command if re.match(r"[A-Z_]+=", str(word))]
        options = [word for variable in variables for word in ("-E", variable)]
        run(["strace", "-o", trace, *options, *command[len(variables) :]])
        names = [line.split("(")[0] for line in trace.read_text().splitlines()]
        marks = [i for i, name in enumerate(names) if name == "getppid"]
        return names[marks[-2] + 1 : marks[-1]] if marks else names

    def lookups(self, command: Command) -> int:
        """The calls that name a path or read a directory: those that reach a metadata server."""
        kinds = ("open", "access", "faccessat", "newfstatat", "statx", "readlink", "getdents")
        return sum(name.startswith(kinds) for name in self.calls(command))

    def peak_megabytes(self, command: Command) -> float:
        report = self.work / "peak"
        run(["time", "-q", "-f", "%M", "-o", report, "env", *command], check=False)
        return int(report.read_text()) / 1024
