"""What do two failures cost stations that decide alone, and stations that depend on a controller?"""

from pathlib import Path

import bsemu

SCENARIO = Path(__file__).with_name("failure.toml")

results = {score.policy: score for score in bsemu.run(SCENARIO).scores().values()}

print(f"{'Blocked in hour':16}" + "".join(f"{hour:8}" for hour in range(1, 7)) + "  Dropped")
for policy, result in results.items():
    hours = "".join(f"{share:8.1%}" for share in result.series.each["blocking_total"])
    print(f"{policy:16}{hours}{result.metrics['calls_dropped']:9}")
