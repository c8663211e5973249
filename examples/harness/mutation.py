"""Damaged inputs, the same on every run."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

Damage = Callable[[bytes, random.Random], bytes]
ANY_BYTE = bytes(range(256))


def mutate(data: bytes, chance: random.Random, alphabet: bytes = ANY_BYTE) -> bytes:
    """Makes a few small edits. `alphabet` holds the bytes that the format heeds."""
    mutant = bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(mutant) + 1)
        span = slice(at, at + chance.randint(1, 16))
        match chance.randrange(6):
            case 0:
                del mutant[span]
            case 1:
                mutant[span] *= 2
            case 2:
                mutant.insert(at, chance.choice(alphabet))
            case _:
                mutant[at : at + 1] = [chance.choice(alphabet)]
    return bytes(mutant)


def mutants(originals: Sequence[bytes], count: int, damage: Damage) -> list[bytes]:
    chance = random.Random(1)
    return [damage(chance.choice(originals), chance) for _ in range(count)]


def write_inputs(folder: Path, suffix: str, inputs: Sequence[bytes]) -> None:
    """Leaves nothing else with that suffix in the folder."""
    folder.mkdir(exist_ok=True)
    for stale in folder.glob(f"*{suffix}"):
        stale.unlink()
    for index, data in enumerate(inputs):
        (folder / f"{index:04}{suffix}").write_bytes(data)
