"""Reads and checks the description of a machine, for the simulator."""

import configparser
from dataclasses import dataclass
from pathlib import Path

SIMULATOR = Path(__file__).resolve().parent.parent / "simulator"


class BadMachine(Exception):
    pass


@dataclass(frozen=True)
class Value:
    meaning: str
    least: float
    most: float
    is_whole: bool = False
    is_optional: bool = False


SHARE = Value("a share of the peak", 1e-4, 2)
STEP = Value("the seconds for a step", 1e-9, 1e-2)
VALUES = {
    "rank.cores": Value("the cores of a rank", 1, 4096, is_whole=True),
    "rank.peak": Value("the flops per second of a core in f64", 1e8, 1e13),
    "network.ranks_per_node": Value("the ranks that share a link", 1, 16384, is_whole=True),
    "network.bandwidth": Value("a link's bytes per second, each way", 1e5, 1e13),
    "network.latency": Value("the seconds from one node to another", 1e-8, 1),
    "network.backbone": Value("the bytes per second of all links", 1e5, 1e17, is_optional=True),
    "network.copy": Value("the bytes per second that a core receives", 1e6, 1e13, is_optional=True),
    "gpu.products": Value("a GPU's flops per second in large products", 1e10, 1e17),
    "gpu.memory": Value("the bytes per second of its memory", 1e9, 1e15),
    "gpu.launch": Value("the seconds for a launch", 1e-8, 1e-2),
    "gpu.host_link": Value("the bytes per second to the host, each way", 1e7, 1e14),
    "costs.task": Value("the seconds to add a task", 1e-9, 1e-3),
    "costs.message": Value("the seconds for each end of a message", 1e-9, 1e-2),
    "costs.memory": Value("the bytes per second that a core copies", 1e7, 1e13),
    "costs.shared_memory": Value("the bytes per second between ranks of a node", 1e7, 1e13),
    "costs.polling": Value("the seconds until the host sees a launch's end", 1e-9, 1e-2),
}


def settings(path: Path) -> dict[str, str]:
    """By section and key, with a dot between."""
    parser = configparser.ConfigParser(
        inline_comment_prefixes=("#", ";"), interpolation=None, default_section=""
    )
    try:
        # An indented line would count as more of the value before it.
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        parser.read_file((line.strip() for line in lines), path.name)
    except UnicodeError:
        raise BadMachine(f"{path}: it is not in UTF-8") from None
    except (OSError, configparser.Error) as error:
        raise BadMachine(f"{path}: {' '.join(str(error).split())}") from None
    return {
        f"{section.lower()}.{key}": text
        for section in parser.sections()
        for key, text in parser[section].items()
    }


def named(key: str) -> str:
    section, name = key.split(".", 1)
    return f"`{name}` in [{section}]"


def read(machine: str) -> dict[str, float]:
    """The values of a file, or of one of the repository's machines, over those of costs.ini."""
    known = {path.stem: path for path in sorted(SIMULATOR.glob("machines/*.ini"))}
    path = Path(machine) if Path(machine).is_file() else known.get(machine, Path(machine))
    if not path.exists():
        raise BadMachine(f"{machine} is no file, and none of {', '.join(known)}")
    costs, values = settings(SIMULATOR / "costs.ini"), {}
    rules = {key: STEP if key.startswith("gpu steps.") else SHARE for key in costs} | VALUES
    for key, text in (costs | settings(path)).items():
        if key not in rules:
            raise BadMachine(f"{path}: there is no value {named(key)}")
        rule = rules[key]
        try:
            values[key] = value = float(text)
        except ValueError:
            value = float("nan")
        if not rule.least <= value <= rule.most or (rule.is_whole and not value.is_integer()):
            raise BadMachine(
                f"{path}: {named(key)} is {text!r}; it is {rule.meaning}, a "
                f"{'whole' if rule.is_whole else 'plain'} number from {rule.least:g} to {rule.most:g}"
            )
    has_gpu = any(key.startswith("gpu.") for key in values)
    for key, rule in VALUES.items():
        if key not in values and not rule.is_optional and (has_gpu or not key.startswith("gpu.")):
            raise BadMachine(f"{path}: {named(key)} is missing; it is {rule.meaning}")
    return values
