"""Reading a scenario from a file or by a built-in name, with the user's overrides on top."""

import copy
import json
import logging
import tomllib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from bs_agent.service import PolicySettings
from bsemu.scenario.faults import explain
from bsemu.scenario.migrations import up_to_date
from bsemu.scenario.model import DEFAULT_SERVICE, Scenario, default_policy
from bsemu.scenario.names import choices
from bsemu.scenario.objects import Policy, as_text
from bsemu.scenario.overrides import ROLES, Overrides, TomlTable, as_mapping, assign, parse_policy
from bsemu.scenario.services import policies_of, policy_named, users_file
from cellplan.settings import for_layout
from cellplan.tables.text import read_text
from simclock.errors import InputError

Source = str | Path | Mapping[str, Any] | Scenario  # a built-in name, a TOML file, or its contents

BUILT_IN = {file.stem: file for file in sorted(Path(__file__).with_name("builtin").glob("*.toml"))}
NO_CONTROLLER = "none"

log = logging.getLogger("bsemu")


def load_scenario(
    source: Source = "thesis",
    *,
    policy: Policy | None = None,
    controller: Policy | None = None,
    seed: int | None = None,
    overrides: Overrides = (),
) -> Scenario:
    """Read and check a scenario.

    `policy` and `controller` are names, with any parameters after commas: "local-pg,init=zero"; or classes. They
    and `seed` win over `overrides`, which win over the source.
    """
    changes = as_mapping(overrides) | policy_changes("policy", policy) | policy_changes("controller", controller)
    return read_draft(source).resolve(changes | ({} if seed is None else {"seed": seed}))


def policy_changes(role: str, policy: Policy | None) -> TomlTable:
    if policy is None:
        return {}
    name, parameters = parse_policy(as_text(policy))
    return {f"{role}.{key}": value for key, value in {"name": name, **parameters}.items()}


@dataclass(frozen=True)
class Draft:
    """A scenario as it was written, not yet checked."""

    table: TomlTable
    folder: Path  # where its relative paths start
    file: Path | None = None
    renamed: tuple[str, ...] = ()  # the keys of the policies' names that are no longer as written

    def service(self, changes: TomlTable) -> str:
        return str(changes.get("service", self.table.get("service", DEFAULT_SERVICE)))

    def for_policies(self, changes: TomlTable) -> "Draft":
        """The draft under the policy and controller that the changes name."""
        table, renamed = copy.deepcopy(self.table), list(self.renamed)
        for role in ROLES:
            name, written = changes.get(f"{role}.name"), table.get(role, {})
            if name is not None and isinstance(written, dict) and written.get("name") != name:
                table[role] = {**self._parameters_for(role, str(name), self.service(changes)), "name": name}
                renamed.append(f"{role}.name")
        return replace(self, table=table, renamed=tuple(renamed))

    def resolve(self, changes: TomlTable) -> Scenario:
        """The scenario with these dotted keys changed. Changed paths start at the working folder."""
        if changes.get("controller.name") == NO_CONTROLLER:
            kept = {key: value for key, value in changes.items() if not key.startswith("controller.")}
            changes = kept | {"controller": None}
        draft = self.for_policies(changes)
        table = draft.table
        if "network.layout" in changes and isinstance(table.get("network"), dict):
            table["network"] = for_layout(table["network"], str(changes["network.layout"]))
        for key, value in changes.items():
            assign(table, key, value)
        try:
            scenario = Scenario.model_validate(table)
        except ValidationError as error:
            where = f"{self.file}: " if self.file else ""
            raise InputError(where + explain(error, table)) from None
        changed = set(changes) - {f"{role}.name" for role in ROLES} | set(draft.renamed)

        def folder_of(key: str) -> Path:
            return Path() if any(f"{key}.".startswith(f"{each}.") for each in changed) else self.folder

        return _with_absolute_paths(scenario, folder_of)

    def keys_of(self, policy: str, service: str) -> set[str]:
        """The parameters that a policy takes. A user's own class declares some in its file."""
        settings = policy_named(service, policy)
        if not hasattr(settings, "further_keys"):
            return set(settings.model_fields)
        folder = self.folder if policy == self.written_policy() else Path()
        return {*settings.model_fields, *settings.further_keys(str(folder / Path(policy).expanduser()))}

    def written_policy(self) -> str | None:
        table = self.table.get("policy")
        return table.get("name") if isinstance(table, dict) else None

    def _parameters_for(self, role: str, name: str, service: str) -> TomlTable:
        """The written parameters that hold under the policy `name`.

        Those written for another policy hold only if every policy takes them: a step size that suits one
        learner may wreck the next. A key that its own policy does not know stays, to be refused.
        """
        parameters = copy.deepcopy(self.table.get(role, {}))
        written = parameters.pop("name", None)
        if not parameters:
            return parameters
        owner = str(written or default_policy(service))
        if written:
            shared = set.intersection(*(set(each.model_fields) for each in policies_of(service).values()))
        else:
            shared = self.keys_of(name, service)
        dropped = sorted((set(parameters) & self.keys_of(owner, service)) - shared)
        if dropped:
            keys = ", ".join(f"{role}.{key}" for key in dropped)
            log.info("%s runs without the scenario's settings for %s: %s", name, owner, keys)
        return {key: value for key, value in parameters.items() if key not in dropped}


def read_draft(source: Source) -> Draft:
    if isinstance(source, Scenario):
        return Draft(source.model_dump(mode="json", exclude_unset=True, by_alias=True), Path())
    if isinstance(source, Mapping):
        return Draft(_migrated(dict(source), "the scenario"), Path())
    built_in = BUILT_IN.get(source) if isinstance(source, str) else None
    file = built_in or Path(source).expanduser()
    try:
        table = tomllib.loads(read_text(file))
    except FileNotFoundError:
        raise InputError(
            f"{source}: no such scenario file or built-in scenario; {choices(str(source), BUILT_IN)}"
        ) from None
    except (OSError, ValueError) as error:
        raise InputError(f"{source}: cannot be read as a TOML scenario: {error}") from None
    if not table:
        raise InputError(f"{source} is empty: `bsemu init` writes a scenario to start from")
    return Draft(_migrated(table, str(file)), file.parent, None if built_in else file)


def _migrated(written: TomlTable, name: str) -> TomlTable:
    """Overrides are of the latest version, so the migration comes before them."""
    try:
        table = up_to_date(written)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    kept = [
        f"{section}.{key} = {json.dumps(value)}"
        for section, keys in table.items()
        if isinstance(keys, dict)
        for key, value in keys.items()
        if value != written.get(section, {}).get(key)
    ]
    if kept:
        log.info("%s says version = %s, so it keeps the old defaults: %s", name, written["version"], ", ".join(kept))
    return table


def _with_absolute_paths(value: Any, folder_of: Callable[[str], Path], key: str = "") -> Any:
    """The value, with each path in it taken from the folder that `folder_of` gives for its dotted key."""
    if isinstance(value, Path):
        return (folder_of(key.removeprefix(".")) / value.expanduser()).resolve()
    if isinstance(value, tuple):
        return tuple(_with_absolute_paths(item, folder_of, f"{key}.{place}") for place, item in enumerate(value))
    if not isinstance(value, BaseModel):
        return value
    fields = {name: _with_absolute_paths(item, folder_of, f"{key}.{name}") for name, item in value}
    if isinstance(value, PolicySettings) and (file := users_file(value.name)):
        fields["name"] = f"{_with_absolute_paths(Path(file), folder_of, f'{key}.name')}{value.name.removeprefix(file)}"
        weights = fields.get("weights")  # It is a path only if the class is a learner.
        is_relative = isinstance(weights, str) and not Path(weights).is_absolute()
        if is_relative and value.model_copy(update={"name": fields["name"]}).learns():
            fields["weights"] = str(_with_absolute_paths(Path(str(weights)), folder_of, f"{key}.weights"))
    return value.model_copy(update={name: item for name, item in fields.items() if item != getattr(value, name)})
