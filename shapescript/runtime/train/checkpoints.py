"""Saving and loading models, optimisers and the random state, as docs/checkpoints.md lays down."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from shapescript.errors import RunError
from shapescript.runtime.train import fitting, randomness, ranks, tensor_files
from shapescript.runtime.train.files import FilePath, unreadable
from shapescript.runtime.train.models import dotted, holders
from shapescript.runtime.train.optimizers import Optimizer

FORMAT_VERSION = 1

_METADATA_KEY = "shapescript"
_MODEL = "model"
# No member's name starts with `@`, so these never meet the keys of an unnamed model.
_RANDOM = "@random"
_UNNAMED_OPTIMIZER = "@optimizer"


def save(path: FilePath, /, *things: object, **named: object) -> None:
    """Replace `path` with these models and optimisers. A keyword prefixes its thing's keys."""
    parts = _by_prefix(things, named)
    tensors = _tensors(parts)
    for prefix, opt in _optimizers(parts).items():
        tensors |= _accumulated(prefix, opt.accumulated)
    if _optimizers(parts):
        tensors |= _prefixed(_RANDOM, randomness.shared_state())
    manifest = {"version": FORMAT_VERSION, "contents": {p: _kind(t) for p, t in parts.items()}}
    metadata = {"format": "pt", _METADATA_KEY: json.dumps(manifest)}
    tensor_files.write(path, tensors, metadata)


def load(path: FilePath, /, *things: object, strict: bool = True, **named: object) -> None:
    """Fill these models and optimisers from `path`, or change nothing if it does not fit.

    Loading an optimiser also restores the random state. Without `strict`, extra keys are ignored.
    """
    parts = _by_prefix(things, named)
    optimizers = _optimizers(parts)
    # Unlike data, weights must be the same on all processes inside a training loop too.
    ranks.meet("`load`")
    with tensor_files.opened(path) as file:
        contents = _contents(path, file.metadata())
        others = {_RANDOM, *contents} - parts.keys()
        keys = file.keys()
        targets = _tensors(parts)
        wanted = [
            key for key in keys if key in targets or _owner(key, contents, parts) not in others
        ]
        found = {key: file.get_tensor(key) for key in wanted}
        random_state = {
            key.removeprefix(f"{_RANDOM}."): file.get_tensor(key)
            for key in keys
            if key.startswith(f"{_RANDOM}.")
        }
        accumulated = {
            prefix: {
                name: torch.empty_like(parameter)
                for name, parameter in opt.parameters.items()
                if _accumulated_key(prefix, name) in found
            }
            for prefix, opt in optimizers.items()
        }
        for prefix, gradients in accumulated.items():
            targets |= _accumulated(prefix, gradients)

        faults = [*_wrong_kinds(parts, contents), *fitting.faults(targets, found, strict)]
        if faults := faults or list(fitting.wrong_values(parts, found)):
            if contents and not parts.keys() <= contents.keys():
                faults.append(f"it holds: {', '.join(map(_describe, contents.items()))}")
            raise RunError("\n  ".join([f"`{path}` does not fit, so nothing was loaded", *faults]))
        if optimizers:
            try:
                randomness.restore(random_state)
            except RunError as error:
                raise RunError(f"cannot load `{path}`: {error}") from None
        fitting.fill(parts, targets, found)
    for prefix, opt in optimizers.items():
        opt.steps = int(targets[dotted(prefix, "steps")])
        opt.accumulated_losses = int(targets[dotted(prefix, "accumulated_losses")])
        opt.accumulated = accumulated[prefix]
    ranks.meet("the end of `load`")


def _by_prefix(things: Sequence[object], named: Mapping[str, object]) -> dict[str, object]:
    if not things and not named:
        raise RunError("a checkpoint needs at least one model or optimiser")
    optimizers = [thing for thing in things if isinstance(thing, Optimizer)]
    models = [thing for thing in things if not isinstance(thing, Optimizer)]
    parts = {
        **{str(n) if len(models) > 1 else "": model for n, model in enumerate(models)},
        **{f"{_UNNAMED_OPTIMIZER}{n}": opt for n, opt in enumerate(optimizers)},
        **named,
    }
    for key in _model_tensors(parts.get("")):
        if (member := key.partition(".")[0]) in named:
            raise RunError(
                f"`{member}=` would mix its keys with those of the unnamed model's member "
                f"`{member}`; choose another keyword"
            )
    return parts


def _optimizers(parts: Mapping[str, object]) -> dict[str, Optimizer]:
    return {prefix: thing for prefix, thing in parts.items() if isinstance(thing, Optimizer)}


def _kind(thing: object) -> str:
    return thing.kind if isinstance(thing, Optimizer) else _MODEL


def _tensors(parts: Mapping[str, object]) -> dict[str, Tensor]:
    """The tensors that every checkpoint of `parts` has, by key."""
    tensors: dict[str, Tensor] = {}
    for prefix, thing in parts.items():
        if isinstance(thing, Optimizer):
            tensors |= _prefixed(prefix, _optimizer_tensors(thing))
        elif isinstance(thing, list | tuple | nn.Parameter) or callable(thing):
            tensors |= _prefixed(prefix, _model_tensors(thing))
        else:
            raise RunError(f"a checkpoint holds models and optimisers, not {type(thing).__name__}")
    return tensors


def _model_tensors(model: object) -> dict[str, Tensor]:
    tensors: dict[str, Any] = {}
    for name, holder in holders(model):
        members = holder.state_dict() if isinstance(holder, nn.Module) else {"": holder}
        tensors |= _prefixed(name, members)
    for key, value in tensors.items():
        if not isinstance(value, Tensor):
            raise RunError(f"a checkpoint holds only tensors, and the model's `{key}` is not one")
    return tensors


def _optimizer_tensors(opt: Optimizer) -> dict[str, Tensor]:
    tensors = {
        "steps": torch.tensor(opt.steps),
        "accumulated_losses": torch.tensor(opt.accumulated_losses),
    }
    for slot, values in opt.state.items():
        tensors |= _prefixed(slot, values)
    return tensors


def _accumulated_key(prefix: str, name: str) -> str:
    return dotted(prefix, "accumulated", name)


def _accumulated(prefix: str, gradients: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {_accumulated_key(prefix, name): gradient for name, gradient in gradients.items()}


def _prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {dotted(prefix, key): tensor for key, tensor in tensors.items()}


def _owner(key: str, contents: Mapping[str, str], parts: Mapping[str, object]) -> str:
    """The prefix of the thing that `key` belongs to."""
    head = key.partition(".")[0]
    return head if head == _RANDOM or head in contents or head in parts else ""


def _contents(path: FilePath, metadata: Mapping[str, str] | None) -> dict[str, str]:
    """The kind of thing under each prefix. A file from another program lists none."""
    if not metadata or _METADATA_KEY not in metadata:
        return {}
    try:
        manifest = json.loads(metadata[_METADATA_KEY])
        if (version := manifest["version"]) != FORMAT_VERSION:
            found = f"version {version}, which needs a later release of ShapeScript"
            raise unreadable(path, f"a checkpoint of format version {FORMAT_VERSION}", found)
        return dict(manifest["contents"].items())
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise unreadable(path, "a checkpoint", "damaged metadata") from None


def _wrong_kinds(parts: Mapping[str, object], contents: Mapping[str, str]) -> list[str]:
    return [
        f"expected {_describe((prefix, _kind(thing)))}, found {contents[prefix]}"
        for prefix, thing in parts.items()
        if contents.get(prefix, _kind(thing)) != _kind(thing)
    ]


def _describe(entry: tuple[str, str]) -> str:
    prefix, kind = entry
    return f"{prefix}={kind}" if prefix.isidentifier() else f"an unnamed {kind}"
