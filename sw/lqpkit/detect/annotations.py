"""PASCAL annotations: VOC XML, and the version 1.00 text of INRIA and VOC2006."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from lqpkit.errors import InputError
from lqpkit.files import PathLike

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"": False, "0": False, "false": False, "1": True, "true": True}
_PAIR = r"\(([^,()]*),([^,()]*)\)"
_BOX = re.compile(rf'bounding box for object\s*\d+\s*"([^"]+)"[^:]*:\s*{_PAIR}\s*-\s*{_PAIR}', re.I)
_ORIGIN = re.compile(r"top left pixel co-?ordinates\s*:\s*\(\s*(\d)", re.I)
_COUNT = re.compile(r"objects with ground truth\s*:\s*(\d{1,9})", re.I)


@dataclass(frozen=True)
class Annotation:
    label: str
    box: tuple[float, float, float, float]  # left, top, right and bottom edges, from 0
    difficult: bool = False


def read_annotations(path: PathLike) -> tuple[Annotation, ...]:
    """The objects in a `.xml` or `.txt` file. An object that is listed twice counts once."""
    path = Path(path)
    objects = _read_xml(path) if path.suffix.lower() == ".xml" else _read_text(path)
    return tuple(dict.fromkeys(objects))


def read_lines(path: Path) -> list[str]:
    # INRIA's files name their institute in Latin-1, on a line that is not needed.
    return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()


def _fault(path: Path, line: int, cause: str) -> InputError:
    return InputError(f"{path}, line {line}: {cause}")


def _box(
    path: Path, lines: Sequence[int], texts: Sequence[str], origin: int
) -> tuple[float, float, float, float]:
    """The edges of a box whose first and last pixels are given."""
    numbers = []
    for name, line, text in zip(_CORNERS, lines, texts, strict=True):
        try:
            numbers.append(float(text))
        except ValueError:
            numbers.append(math.nan)
        if not abs(numbers[-1]) < 1e6:
            raise _fault(path, line, f"{name} must be a pixel position, not {text.strip()!r}")
    left, top, right, bottom = (number - origin for number in numbers)
    if right < left or bottom < top:
        raise _fault(path, lines[0], "the box ends before it starts")
    return left, top, right + 1, bottom + 1


def _parse_xml(path: Path) -> tuple[Element, dict[Element, int]]:
    builder, parser, lines = TreeBuilder(), expat.ParserCreate(), {}

    def start(tag: str, attributes: dict[str, str]) -> None:
        lines[builder.start(tag.lower(), attributes)] = parser.CurrentLineNumber

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    try:
        parser.Parse(path.read_bytes(), True)
    except expat.ExpatError as error:
        raise _fault(path, error.lineno, f"bad XML: {expat.ErrorString(error.code)}") from None
    except (ValueError, LookupError) as error:
        raise _fault(path, 1, f"{error}; save the file as UTF-8") from None
    return builder.close(), lines


def _read_xml(path: Path) -> list[Annotation]:
    root, lines = _parse_xml(path)
    if root.tag != "annotation":
        raise _fault(path, lines[root], f"expected <annotation>, not <{root.tag}>")

    def child(parent: Element, tag: str) -> Element:
        found = parent.find(tag)
        if found is None:
            raise _fault(path, lines[parent], f"<{parent.tag}> has no <{tag}>")
        return found

    objects = []
    for element in root.findall("object"):
        name = child(element, "name")
        label = (name.text or "").strip().lower()
        if not label:
            raise _fault(path, lines[name], "<name> is empty")
        corners = [child(child(element, "bndbox"), corner) for corner in _CORNERS]
        box = _box(path, [lines[c] for c in corners], [c.text or "" for c in corners], origin=1)
        flag = element.findtext("difficult", "").strip().lower()
        if flag not in _FLAGS:
            line = lines[child(element, "difficult")]
            raise _fault(path, line, f"difficult must be 0 or 1, not {flag!r}")
        objects.append(Annotation(label, box, _FLAGS[flag]))
    return objects


def _read_text(path: Path) -> list[Annotation]:
    objects, origin, promised, recognised = [], 1, None, False
    for number, line in enumerate(read_lines(path), 1):
        line = " ".join(line.split())
        recognised |= "pascal annotation" in line.lower()
        if found := _ORIGIN.search(line):
            origin = int(found[1])
        elif found := _COUNT.match(line):
            promised = number, int(found[1])
        elif line.lower().startswith("bounding box"):
            if not (found := _BOX.match(line)):
                raise _fault(path, number, 'expected "LABEL" ... : (Xmin, Ymin) - (Xmax, Ymax)')
            # A label is PAS, the class, then qualifiers: PAScarFrontalTruncDifficult.
            name = found[1].strip().removeprefix("PAS")
            label = re.split(r"(?<=[a-z])(?=[A-Z])", name)[0].lower()
            box = _box(path, [number] * 4, found.groups()[1:], origin)
            objects.append(Annotation(label, box, "Difficult" in name))
    if promised and promised[1] != len(objects):
        raise _fault(path, promised[0], f"{promised[1]} objects are listed, {len(objects)} boxed")
    if not (recognised or promised or objects):
        raise _fault(path, 1, "this is not a PASCAL 1.00 annotation in UTF-8 or Latin-1")
    return objects
