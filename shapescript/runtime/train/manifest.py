"""What a checkpoint holds under which prefix, and whether that is what `load` was given."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from types import BuiltinFunctionType, FunctionType, MethodType

from torch import Tensor, nn

from shapescript.errors import RunError
from shapescript.runtime.train.files import FilePath, unreadable
from shapescript.runtime.train.models import dotted, leaves, members_of
from shapescript.runtime.train.optimizers import Optimizer

FORMAT_VERSION = 2
MODEL = "model"

_METADATA_KEY = "shapescript"
# No member's name starts with `@`, so this never meets the keys of an unnamed model.
_UNNAMED_OPTIMIZER = "@optimizer"
_POSITION = re.compile(rf"(^|{_UNNAMED_OPTIMIZER}|\.)\d+$")

Parts = dict[str, object]


@dataclass
class Manifest:
    """`contents` has the kind of thing under each prefix, and `metrics` each one's next step.

    `trains` has, for each optimiser, the keys that its weights have in the file.
    """

    version: int = FORMAT_VERSION
    contents: dict[str, str] = field(default_factory=dict)
    trains: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    metrics: dict[str, int] = field(default_factory=dict)

    def metadata(self) -> dict[str, str]:
        return {"format": "pt", _METADATA_KEY: json.dumps(asdict(self))}


def read(path: FilePath, metadata: Mapping[str, str] | None) -> Manifest:
    """That of a file from another program is empty."""
    if not metadata or _METADATA_KEY not in metadata:
        return Manifest()
    try:
        fields = json.loads(metadata[_METADATA_KEY])
        if (version := fields["version"]) not in range(1, FORMAT_VERSION + 1):
            found = f"version {version}, which needs a later release of ShapeScript"
            raise unreadable(
                path, f"a checkpoint of format version {FORMAT_VERSION} at most", found
            )
        return Manifest(
            version,
            dict(fields["contents"].items()),
            {
                prefix: {name: [*map(str, keys)] for name, keys in weights.items()}
                for prefix, weights in fields.get("trains", {}).items()
            },
            {name: int(step) for name, step in fields.get("metrics", {}).items()},
        )
    except (AttributeError, KeyError, OverflowError, RecursionError, TypeError, ValueError):
        raise unreadable(path, "a checkpoint", "damaged metadata") from None


def describing(parts: Parts) -> Manifest:
    keys: dict[Tensor, list[str]] = {}
    for prefix, thing in parts.items():
        for key, tensor in members_of(thing, prefix).items():
            keys.setdefault(tensor, []).append(key)
    trains = {
        prefix: {name: keys.get(weight, []) for name, weight in opt.parameters.items()}
        for prefix, opt in optimizers(parts).items()
    }
    return Manifest(contents={p: _kind(thing) for p, thing in parts.items()}, trains=trains)


def by_prefix(things: Sequence[object], named: Mapping[str, object], version: int) -> Parts:
    """Each model, with any list around it, and each optimiser alone."""
    if not things and not named:
        raise RunError("a checkpoint needs at least one model or optimiser")
    for leaf in leaves([*things, *named.values()]):
        _require_whole(leaf)
    if version == 1:
        # It took a list for a model, and left out the optimisers in it.
        unnamed = [thing for thing in things if isinstance(thing, Optimizer)]
        models = [thing for thing in things if not isinstance(thing, Optimizer)]
        others = dict(named)
    else:
        unnamed = [leaf for leaf in leaves(things) if isinstance(leaf, Optimizer)]
        models = [thing for thing in things if _has_models(thing)]
        others = {name: thing for name, thing in named.items() if _has_models(thing)}
        others |= {p: opt for name, thing in named.items() for p, opt in _nested(thing, name)}
    return {
        **{str(n) if len(models) > 1 else "": model for n, model in enumerate(models)},
        **{f"{_UNNAMED_OPTIMIZER}{n}": opt for n, opt in enumerate(unnamed)},
        **others,
    }


def _has_models(thing: object) -> bool:
    held = [*leaves(thing)]
    return not held or not all(isinstance(leaf, Optimizer) for leaf in held)


def _nested(thing: object, prefix: str) -> Iterator[tuple[str, Optimizer]]:
    if isinstance(thing, Optimizer):
        yield prefix, thing
    elif isinstance(thing, list | tuple):
        for position, element in enumerate(thing):
            yield from _nested(element, dotted(prefix, str(position)))


def _require_whole(thing: object) -> None:
    """Refuses what has a value that no key would hold."""
    if isinstance(thing, partial):
        for held in leaves([thing.func, *thing.args, *thing.keywords.values()]):
            if isinstance(held, Tensor) and not isinstance(held, nn.Parameter):
                raise RunError(
                    "a checkpoint cannot hold the tensor that this function has captured\n"
                    "Put the function in a `Chain`, or make it a `model`."
                )
            if callable(held):
                _require_whole(held)
    elif isinstance(thing, MethodType):
        _require_whole(thing.__self__)
    elif not (
        thing is None
        or isinstance(thing, Optimizer | nn.Module | nn.Parameter | BuiltinFunctionType)
        or (isinstance(thing, FunctionType) and not thing.__closure__)
    ):
        advice = "\nMake it a `state` of a model." * isinstance(thing, Tensor | int | float)
        raise RunError(
            f"a checkpoint holds models and optimisers, not {type(thing).__name__}{advice}"
        )


def optimizers(parts: Mapping[str, object]) -> dict[str, Optimizer]:
    return {prefix: thing for prefix, thing in parts.items() if isinstance(thing, Optimizer)}


def owner(key: str, prefixes: Mapping[str, object]) -> str:
    """The longest of `prefixes` that `key` is under."""
    while key and key not in prefixes:
        key = key.rpartition(".")[0]
    return key


def misfits(saved: Manifest, given: Manifest, loaded_keys: Mapping[str, object]) -> Iterator[str]:
    """One line for each thing that is not the one that was saved under its prefix."""
    for prefix, kind in given.contents.items():
        if saved.contents.get(prefix, kind) != kind:
            yield f"expected {describe(prefix, kind)}, found {saved.contents[prefix]}"
        elif key := _foreign_weight(
            saved.trains.get(prefix), given.trains.get(prefix), loaded_keys
        ):
            yield f"{describe(prefix, kind)} is not the one that was saved, which trains `{key}`"


def _foreign_weight(
    saved: Mapping[str, list[str]] | None,
    given: Mapping[str, list[str]] | None,
    loaded_keys: Mapping[str, object],
) -> str:
    """The key of a weight that the saved optimiser trains, where the given one has another."""
    for name, keys in (given or {}).items():
        theirs = (saved or {}).get(name, [])
        is_known = bool(keys) or any(key in loaded_keys for key in theirs)
        if theirs and is_known and set(keys).isdisjoint(theirs):
            return theirs[0]
    return ""


def rivals(prefix: str, saved: Manifest, given: Manifest) -> list[str]:
    """Where only its position names a thing, and some are left out: the others that it could be."""
    group, kind = _POSITION.sub(r"\1", prefix), given.contents[prefix]
    if group == prefix:
        return []
    theirs, ours = (
        [p for p in one.contents if p != group == _POSITION.sub(r"\1", p)] for one in (saved, given)
    )
    is_identified = any(
        set(keys).intersection(saved.trains.get(prefix, {}).get(name, ()))
        for name, keys in given.trains.get(prefix, {}).items()
    )
    if len(ours) >= len(theirs) or is_identified:
        return []
    return [other for other in theirs if other != prefix and saved.contents[other] == kind]


def _kind(thing: object) -> str:
    return thing.kind if isinstance(thing, Optimizer) else MODEL


def describe(prefix: str, kind: str) -> str:
    return f"{prefix}={kind}" if prefix.partition(".")[0].isidentifier() else f"an unnamed {kind}"
