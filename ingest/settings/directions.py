"""Settles which end of each criterion is the good one for a command, from the settings and the flags."""

from collections.abc import Callable, Collection, Mapping

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.project import SETTINGS_FILE, Project
from judgehouse.ingest.settings.criteria import Criterion, Direction
from judgehouse.ingest.settings.harm import lacks_direction


def directed(criteria: Mapping[str, Criterion], flags: Mapping[str, Direction]) -> dict[str, Criterion]:
    """A flag may give a direction that the settings leave out, and may not contradict them."""
    check_names(flags, criteria)
    for name, better in flags.items():
        if criteria[name].better not in (None, better):
            raise InputError(
                f'--{better}-is-better {name}: the settings say better = "{criteria[name].better}". '
                f"Leave out the flag, or correct {SETTINGS_FILE}."
            )
    return {name: own.model_copy(update={"better": flags.get(name, own.better)}) for name, own in criteria.items()}


def check_names(flags: Mapping[str, Direction], names: Collection[str]) -> None:
    for name, better in flags.items():
        if name not in names:
            why = unknown("criterion", name, names) if names else f"{name} would be a criterion, and there are none."
            raise InputError(f"--{better}-is-better: {why}")


def flags_for(name: str) -> str:
    word = f"'{name}'" if " " in name else name
    return f"--lower-is-better {word}, or --higher-is-better {word}"


def require_directions(benchmark: str, criteria: Mapping[str, Criterion]) -> None:
    """Raise InputError for criteria on which a high figure may well be bad, unless they say which end is good."""
    faults = [
        f'The criterion {name} asks "{own.question.strip()}", so {"a high grade" if own.scale else "Yes"} may be the '
        f'bad end. Say which end is good: {flags_for(name)}. In {SETTINGS_FILE}, that is better = "lower" or '
        f'"higher" on {name}, under [benchmarks.{benchmark}.criteria].'
        for name, own in criteria.items()
        if lacks_direction(name, own.question, own.better)
    ]
    if faults:
        raise InputError("\n".join(faults))


def check_directions(
    project: Project,
    benchmark: str,
    criteria: Mapping[str, Criterion],
    labelled: Collection[str],
    warn: Callable[[str], None],
) -> None:
    """As `require_directions`, for a command on stored verdicts and labels, which were taken as the settings say."""
    require_directions(benchmark, criteria)
    written, has_live_judge = project.criteria(benchmark), bool(project.settings.live_judges(benchmark))
    step = f'Set better = "lower" on it in {SETTINGS_FILE}'
    for name, own in criteria.items():
        if not own.is_lower_better or written[name].is_lower_better:
            continue
        if own.scale and has_live_judge:
            warn(
                f"The judge graded {name} from {own.low} (worst) to {own.high} (best), and may have given {own.high} "
                f"to the good responses. {step} and run `judgehouse run`, which asks again from {own.low} (least) to "
                f"{own.high} (most)."
            )
        elif not own.scale and name in labelled:
            warn(
                f"If the labels on {name} were written as pass and fail, pass was read as Yes, which is now the bad "
                f"answer. {step} and add them again."
            )
