"""The shadows and reflections of chosen objects."""

from dataclasses import replace

from ..image.regions import Region, joined
from ..perception.sam import has_sam
from ..values import Report
from ..vocabulary.names import counted
from .cast import cast_shadow
from .ground import ground_around
from .neighbours import halo, is_surface
from .reflections import reflection
from .survey import Survey
from .things import NOWHERE, Selection, without

_MOST_CASTERS = 24
_SMALLEST = 16  # Pixels along an object's longer side. A smaller one's shadow lies within its halo.


def with_shadows(survey: Survey, selection: Selection) -> Selection:
    """The selection with the shadows and reflections that are surely its own. Doubtful ones are reported."""
    casters = [each for each in selection.objects if max(each.region.box.size) >= _SMALLEST]
    casters = [each for each in casters if each.region.box.bottom < survey.size[0] - 2]  # Its feet must show.
    if not (casters and has_sam()):
        return selection
    leaving = [each.region for each in selection.objects + selection.belongings]
    staying = [*(each.region for each in selection.neighbours if not is_surface(each)), *selection.kept]
    shadows, reflections, doubtful = list[Region](), list[Region](), list[str]()
    for each in casters[:_MOST_CASTERS]:
        reach = each.region.box.padded(round(halo(each.region, survey.size)), survey.size)
        caster = joined(
            [each.region, *(own.region for own in selection.belongings if own.region.box.intersect(reach).area)]
        )
        ground = ground_around(survey, caster, leaving, staying)
        if not ground.caster.any():
            continue
        (shadow, doubted), mirrored = cast_shadow(survey, ground), reflection(ground)
        if mirrored.any():
            reflections.append(ground.region(mirrored | shadow))
        elif shadow.any():
            shadows.append(ground.region(shadow))
        doubtful += [each.name] * (doubted and not mirrored.any())
    found = counted(["shadow"] * len(shadows) + ["reflection"] * len(reflections))
    report = Report(found=(f"Found {found}.",) if found else ())
    if doubtful:
        report += Report(doubted=(f"Left a dark patch beside {counted(doubtful)}. If it is a shadow, paint it.",))
    if len(casters) > _MOST_CASTERS:
        report += Report(skipped=(f"Looked for the shadows of only the {_MOST_CASTERS} largest objects.",))
    both, cast = (
        without(joined(own), leaving + staying) if own else NOWHERE for own in (shadows + reflections, shadows)
    )
    return replace(selection, shadow=both, cast=cast, report=selection.report + report)
