"""Reads a build's public names out of the build itself, so that no list of them is kept by hand."""

import itertools
import re

# These are known only now and then, in any build.
FLEETING = re.compile(r"to_limit|stall|Nudged|owner_advised")


def shape(document, path=""):
    """The set of (path, type) of all that a JSON document holds. Null has the type None."""
    kinds = {dict: "object", list: "list", str: "text", bool: "boolean", type(None): None}
    found = {(path, kinds.get(type(document), "number"))}
    if isinstance(document, dict):
        found.update(*(shape(value, f"{path}.{key}") for key, value in document.items()))
    elif isinstance(document, list):
        found.update(*(shape(value, f"{path}[]") for value in document))
    return found


def lost(old, new):
    """What the old document has and the new one lacks: a key, or a known value of the same type."""
    kept = shape(new)
    paths = {path for path, _ in kept}
    return sorted(f"{path} ({kind or 'null'})" for path, kind in shape(old) - kept
                  if path not in paths or (kind and not FLEETING.search(path)))


def spellings(usage):
    """Every list of words that a usage line such as `gate [close [REASON] | reopen]` allows."""
    tokens = iter(re.findall(r"[\[\]()]|[^\s\[\]()]+", usage.replace("...", "")))

    def group():
        choices, parts = [], []
        for token in itertools.takewhile(lambda token: token not in "])", tokens):
            if token == "|":
                choices, parts = [*choices, parts], []
            elif token in "[(":
                parts.append([[]] * (token == "[") + group())
            else:
                parts.append([[word] for word in token.split("|")])
        return [sum(words, []) for choice in (*choices, parts)
                for words in itertools.product(*choice)]
    return group()


def command_usages(help_text):
    return re.findall(r"^  (slotmem .*)$", help_text, re.MULTILINE)


def script_usages(path):
    """A script gives its usage in its opening comment, or in its complaint of bad arguments."""
    return re.findall(rf'(?:[Uu]sage: |^# {{8}})({path.name}\b.*?)(?:   |"|$)', path.read_text(),
                      re.MULTILINE)
