"""How many channels does the city need, and which sites suffer most? Writes city-study/report.html."""

from pathlib import Path

import bsemu

SCENARIO = Path(__file__).with_name("city.toml")
POLICIES = ["fixed", "nominal-first", "local-pg"]
CHANNELS = [70, 100, 130]

comparison = bsemu.compare(SCENARIO, policies=POLICIES, sweep={"network.channels": CHANNELS}, seeds=4, out="city-study")
for channels in CHANNELS:
    for policy in POLICIES:
        blocking = comparison.case(policy, {"network.channels": channels}).metrics["blocking_total"]
        print(f"{channels:4} channels  {policy:14}{blocking.mean:7.2%} ± {blocking.margin:.2%}")

stations = bsemu.run(SCENARIO, policy="local-pg").station_table()
print(stations.sort("blocking_total", descending=True).select("station", "blocking_total").head(5))
