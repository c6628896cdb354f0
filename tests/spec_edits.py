"""Random edits of a spec. The keys come from its schema, so a new key is edited unasked."""

import copy
import re
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

from pydantic import BaseModel, TypeAdapter, ValidationError, create_model

from rackwright.document.choices import resolved
from rackwright.spec import Cluster, Fleet, catalog
from rackwright.spec.storage_kinds import STORAGE_KINDS, AnyStoragePool

ENTRY, ITEM = "*", "#"
ADDRESS_FORMS = (
    *("{}", "http://{}:8080/path", "{}:/export", "{}@o2ib:/fs", "redis://{}:6379/1"),
    *("oci://{}/charts", "{}:5000/tool:1.2", "https://{}/login", "dns={}"),
)
WORDS = (
    *("new", "gpu", "ctl", "files", "NEW_NAME", "7", "1.33.4", "575.57.08", "4+2", "2:1", "10%"),
    *("1G", "25G", "100G", "200G", "400G", "2TB", "9kW", "60kW", "90kg", "2m", "1d", "14d"),
    *("16kN/m2", "9GB/s", "10.0.0.0/26", "10.0.0.0/16", "10.20.0.0/23", "172.16.0.0/12"),
    *("02:00:00:00:00:99", "ab" * 32, "0000:18:00.0", "0000:40:00.0", "ssh-ed25519 AAAA"),
    *("/data", "/dev/disk/by-id/nvme-X*", "team=x:NoSchedule", "vm.swappiness", "vision/data"),
    *("1b4e28ba-2fa1-11d2-883f-0016d3cca427", "p{port}x{part}", "more.csv", "all", "utf-8"),
    *("own", "paid", "data", "chip", "cloud", "ssh-ed25519 BBBB", "https://s3.example.com/more"),
    *("NCCL_DEBUG", "2x50G[25G]", "$6$salt$" + "a" * 86),
    "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n",
    *(form.format("10.20.0.9") for form in ADDRESS_FORMS),
)
SMALL = (0, 1, 2, 3, 4, 6, 8, 12)
LARGE = (48, 300, 1500, 4200, 65000, 4_200_000_002, 4_200_000_100)
"""For keys that take no small number, AS numbers and buffer sizes. As counts they would be slow."""


class Key(NamedTuple):
    path: tuple[str, ...]
    types: tuple[Any, ...]
    """Of the value at each step of the path."""

    def __str__(self):
        return ".".join(self.path)


@cache
def _every_kind():
    """One section with the keys of all kinds of storage, so that an edit can also mix them."""
    kinds = STORAGE_KINDS.values()
    fields = {key: (f.annotation, f) for kind in kinds for key, f in kind.model_fields.items()}
    return create_model("EveryKind", **fields | {"type": (Literal[tuple(STORAGE_KINDS)], ...)})


def bare(annotation):
    """Return the type without its constraints and without None."""
    if annotation is AnyStoragePool:
        return _every_kind()
    if get_origin(annotation := resolved(annotation)) is Annotated:
        return bare(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return bare(next(part for part in get_args(annotation) if part is not NoneType))
    return annotation


def is_section(annotation):
    return (
        not get_origin(annotation) and annotation is not Any and issubclass(annotation, BaseModel)
    )


def parts(annotation):
    """Return the type of each step down from this one."""
    plain = bare(annotation)
    if is_section(plain):
        return {
            name: Annotated[field.annotation, *field.metadata, name]
            for name, field in plain.model_fields.items()
        }
    if get_origin(plain) is dict:
        return {ENTRY: get_args(plain)[1]}
    return {ITEM: get_args(plain)[0]} if get_origin(plain) is tuple else {}


def keys_under(annotation, path=(), types=()):
    for step, inner in parts(annotation).items():
        key = Key((*path, step), (*types, inner))
        yield key
        yield from keys_under(inner, *key)


KEYS = [key for key in keys_under(Fleet) if key.path[:2] != ("defaults", ENTRY)]
"""`defaults` holds a cluster's keys. Editing it lifts one of those out of the clusters."""
assert any(bare(key.types[-1]) is Cluster for key in KEYS)


@cache
def _context():
    return catalog.extended()


@cache
def _adapter(annotation):
    return TypeAdapter(annotation)


def accepts(annotation, value):
    try:
        _adapter(annotation).validate_python(value, context=_context())
    except ValidationError:
        return False
    return True


@cache
def choices(annotation):
    """Return values that a key of this type takes."""
    plain = bare(annotation)
    if get_origin(plain) is Literal:
        return get_args(plain)
    if plain is bool:
        return True, False
    words = tuple(word for word in WORDS if accepts(annotation, word))
    if plain in (int, float) and len(words) < 2:  # not a quantity with a unit
        small, large = ([n for n in ns if accepts(annotation, n)] for ns in (SMALL, LARGE))
        is_large = re.search("asn|_kb", str(get_args(annotation)[-1:]))
        return tuple(large if is_large or not small else small) or words
    ids = (name for entries in _context().values() for name in entries)
    return words or tuple(name for name in ids if accepts(annotation, name))


def found_at(value, path):
    """Yield each value that the document has at this path."""
    if not path:
        yield value
    elif path[0] in (ENTRY, ITEM) and isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from found_at(item, path[1:])
    elif isinstance(value, dict) and path[0] in value:
        yield from found_at(value[path[0]], path[1:])


class Editor:
    """`live` has names and addresses that are in use, which make the most dangerous values."""

    def __init__(self, random, live=()):
        self.random, self.live = random, live

    def make(self, annotation):
        """Return a small value of this type."""
        plain, inner = bare(annotation), parts(annotation)
        if is_section(plain):
            needed = [name for name, field in plain.model_fields.items() if field.is_required()]
            more = self.random.sample(list(inner), self.random.random() < 0.3)
            more += ["count"] if "count" in inner else []
            return {name: self.make(inner[name]) for name in needed + more}
        if ENTRY in inner:
            return {self._pick(get_args(plain)[0]): self.make(inner[ENTRY])}
        if ITEM in inner:
            items = [item for item in get_args(plain) if item is not ...]
            return [self.make(item) for item in items]
        return self._pick(annotation)

    def _pick(self, annotation):
        if self.live and bare(annotation) is str and self.random.random() < 0.5:
            word = self.random.choice(self.live)
            if accepts(annotation, word):
                return word
        return self.random.choice(choices(annotation))

    def reach(self, document, key):
        """Return the mapping or list that holds the key and its name there, making what lacks."""
        holder, above = document, Fleet
        for depth, (step, annotation) in enumerate(zip(*key, strict=True)):
            name, rest = step, key.path[depth + 1 :]
            if step in (ENTRY, ITEM):
                if not holder:
                    made = self.make(above)
                    holder.update(made) if step == ENTRY else holder.extend(made)
                names = list(holder) if step == ENTRY else range(len(holder))
                having = [n for n in names if list(found_at(holder[n], rest[:1]))]
                name = self.random.choice(
                    having if having and self.random.random() < 0.7 else names
                )
            if not rest:
                break
            if not isinstance(holder[name] if step == ITEM else holder.get(name), dict | list):
                holder[name] = self.make(annotation)
            holder, above = holder[name], annotation
        return holder, name

    def edit(self, document, key):
        """Return a copy with this key edited, and what was done."""
        document = copy.deepcopy(document)
        if key.path == ("defaults",):
            cluster = self.random.choice(list(document["clusters"].values()))
            section = self.random.choice(list(cluster))
            document.setdefault("defaults", {})[section] = cluster.pop(section)
            return document, f"lift {section} into defaults"
        holder, name = self.reach(document, key)
        present = key.path[-1] == ITEM or name in holder
        ways = [self._set, self._set, *([self._delete, self._borrow] if present else [])]
        if present and key.path[-1] in (ENTRY, ITEM):
            ways += [self._reorder, self._add, self._rename]
        elif present and isinstance(holder[name], dict | list):
            ways += [self._reorder_inside]
        elif present and type(holder[name]) is int:
            ways += [self._nudge, self._nudge]
        way = self.random.choice(ways)
        return document, f"{way.__name__[1:]} {key} ({name}): {way(document, key, holder, name)}"

    def _set(self, document, key, holder, name):
        holder[name] = self.make(key.types[-1])
        return holder[name]

    def _delete(self, document, key, holder, name):
        return holder.pop(name)

    def _nudge(self, document, key, holder, name):
        holder[name] += self.random.choice([-1, 1, 2])
        return holder[name]

    def _borrow(self, document, key, holder, name):
        holder[name] = copy.deepcopy(self.random.choice(list(found_at(document, key.path))))
        return holder[name]

    def _reorder_inside(self, document, key, holder, name):
        return self._reorder(document, key, holder[name], None)

    def _reorder(self, document, key, holder, name):
        if isinstance(holder, list):
            holder.reverse()
        else:
            holder.update({entry: holder.pop(entry) for entry in reversed(list(holder))})

    def _add(self, document, key, holder, name):
        if isinstance(holder, list):
            holder.insert(name, self.make(key.types[-1]))
            return holder[name]
        value = self.random.choice([copy.deepcopy(holder[name]), self.make(key.types[-1])])
        holder[f"{name}2"] = value
        return value

    def _rename(self, document, key, holder, name):
        """Rename it wherever it is referred to, as a search and replace does."""
        old = name if isinstance(holder, dict) else holder[name]
        old = old.get("name") if isinstance(old, dict) else old
        renamed = _replaced(document, old) if isinstance(old, str) else dict(document)
        document.clear()
        document.update(renamed)
        return old


def _replaced(value, old):
    if isinstance(value, dict):
        return {_replaced(name, old): _replaced(item, old) for name, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, old) for item in value]
    return f"{old}s" if value == old else value
