"""Whether a file's numbers are the load itself, or only its proportions."""

from bsemu.inputs.remarks import Remarks
from bsemu.inputs.units import Unit
from simclock.traffic import TrafficSettings


def size_of(source: str, unit: Unit | None, key: str, traffic: TrafficSettings, remarks: Remarks) -> float | None:
    """What 1 in the file is in the service's unit, or None if the file is to be scaled.

    The setting `key` decides if it is given. Otherwise a load that the user set does, and then the file's unit.
    """
    relative, size = getattr(traffic, key), unit.size if unit and unit.base == traffic.unit else None
    if relative is False:
        if size not in (None, 1):
            remarks.questions.append(
                f"{source} is not in {traffic.unit}, as traffic.{key} = false says: leave that out to have it converted"
            )
        return 1.0
    if relative or traffic.has_peak:
        return None
    if size is None:
        fault = f"is a load in {unit.base}, not {traffic.unit}" if unit else "names no unit"
        remarks.questions.append(
            f"{source} {fault}: set traffic.{traffic.load_key} to the peak that it is scaled to, "
            f"or traffic.{key} = false if its numbers are {traffic.unit}"
        )
    return size


def describe_scaling(size: float | None, traffic: TrafficSettings) -> str:
    if size is None:
        return f"is scaled to traffic.{traffic.load_key} = {traffic.even_load(1):g}"
    return f"is taken as it is, in {traffic.unit}" if size == 1 else f"is converted to {traffic.unit}"


def describe_total(total: float, stations: int, traffic: TrafficSettings) -> str:
    return f"{total:,.6g} {traffic.unit} in all, or {total / stations:,.4g} per station"
