"""Fails if two files of a crate import each other, or a layer of `dlaf` imports from one above it.

The layers are the groups of `mod` lines in dlaf/src/lib.rs, from the top down.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

Module = tuple[str, ...]
ROOT = Path(__file__).resolve().parent.parent


def expand(tree: str) -> Iterator[Module]:
    """The paths in the tree of a `use`, innermost braces first."""
    group = re.search(r"([\w:]*)\{([^{}]*)\}", tree)
    if group is None:
        yield from (tuple(path.split("::")) for path in tree.split(",") if path)
        return
    paths = ",".join(group[1] + item for item in group[2].split(",") if item)
    yield from expand(tree[: group.start()] + paths + tree[group.end() :])


class Crate:
    def __init__(self, source: Path) -> None:
        self.files: dict[Module, Path] = {}
        for file in source.rglob("*.rs"):
            parts = file.relative_to(source).with_suffix("").parts
            self.files[parts[:-1] if parts[-1] in ("lib", "mod") else parts] = file

    def code(self, module: Module) -> str:
        """A file without its comments and unit tests."""
        text = re.split(r"#\[cfg\(test\)\]\nmod \w+ \{", self.files[module].read_text())[0]
        return re.sub(r"//.*", "", text)

    def uses(self, module: Module, pattern: str) -> Iterator[Module]:
        for tree in re.findall(pattern + r"use ([^;]+);", self.code(module), re.MULTILINE):
            yield from expand(re.sub(r" as \w+|\s", "", tree))

    def home(self, module: Module, path: Module) -> Module:
        """The file that defines what `path` names in a module."""
        first, rest = (path[0], path[1:]) if path else ("", ())
        step = {"crate": (), "super": module[:-1], "self": module}.get(first, (*module, first))
        if step in self.files:
            return self.home(step, rest)
        exported = [use for use in self.uses(module, r"^(?:pub\S* )?") if use[-1] == first]
        return self.home(module, exported[0]) if exported and len(exported[0]) > 1 else module

    def imports(self, module: Module) -> set[Module]:
        """The files whose items it uses. Passing a name on is no use of it."""
        rest = re.sub(r"\buse [^;]+;", "", self.code(module))
        inline = [
            tuple(path.split("::")) for path in re.findall(r"\b(?:crate|super)::[\w:]+", rest)
        ]
        inline += [(name,) for name in re.findall(r"\b(\w+)::", rest)]
        paths = [*self.uses(module, r"^\s*"), *inline]
        homes = {self.home(module, path) for path in paths if path not in [("crate",), ("super",)]}
        return homes - {module}


def faults(source: Path) -> Iterator[str]:
    crate = Crate(source)
    imports = {module: crate.imports(module) for module in crate.files}
    groups = crate.code(()).split("\n\n") if source.parent.name == "dlaf" else []
    depth = {name: k for k, text in enumerate(groups) for name in re.findall(r"mod (\w+);", text)}
    for module, others in imports.items():
        for other in others:
            one, two = (crate.files[each].relative_to(ROOT) for each in (module, other))
            if module < other and module in imports[other]:
                yield f"{one} and {two} import each other"
            if depth and module and other and depth[other[0]] < depth[module[0]]:
                yield f"{one} imports from {two}, which is above it"


if __name__ == "__main__":
    found = [fault for source in sorted(ROOT.glob("*/src")) for fault in faults(source)]
    sys.exit("\n".join(sorted(found)) or 0)
