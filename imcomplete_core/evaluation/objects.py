"""How often the missing object is named rightly, and how far its probability can be trusted."""

from collections import Counter
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..loading.models import Models
from ..perception.scene import read_scene
from ..planning.missing import guess_objects
from ..vocabulary.classes import BY_ID, PERSON
from .cases import make_cases, paper_classes
from .report import Figures, interval, mean_interval

_BINS = 10


def calibration_error(cases: np.ndarray) -> float:
    """Expected calibration error of rows of (probability, right), over ten equal bins."""
    bins = np.minimum((cases[:, 0] * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, cases[:, 0] - cases[:, 1])).sum() / len(cases))


def evaluate(data: Path, models: Models, out: Path, limit: int | None, split: str, protocol: str = "fixed") -> Figures:
    rows, mistakes = [], Counter[str]()
    fewer = {BY_ID[category].name for category in paper_classes(data)} if protocol == "paper" else set()
    for case in tqdm(make_cases(data, protocol, split, limit, models), "holes", disable=None):
        candidates = guess_objects(read_scene(case.masked(), [case.hole], models), models)[0].candidates
        place = [candidate.name for candidate in candidates].index(BY_ID[case.category].name)
        ahead = sum(candidate.name in fewer for candidate in candidates[:place])
        rows.append((place, candidates[0].probability, case.category == PERSON, ahead))
        mistakes[f"{candidates[0].name} for {candidates[place].name}"] += place > 0
    places, chances, people, places_in_fewer = np.array(rows).reshape(-1, 4).T
    return {
        "right first": mean_interval(places == 0),
        "right within five": mean_interval(places < 5),
        "right first, not a person": mean_interval(places[people == 0] == 0),
        **({"right first, of the 30 classes alone": mean_interval(places_in_fewer == 0)} if fewer else {}),
        "calibration error": interval(np.column_stack([chances, places == 0]), calibration_error),
        'always "person"': mean_interval(people),
        "commonest mistakes": ", ".join(f"{name} ({count})" for name, count in mistakes.most_common(5) if count),
    }
