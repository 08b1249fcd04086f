"""Rehearse the default stack for a few minutes: measure its memory, kill a station, and check the digest."""

import sys
import tempfile
import time
from pathlib import Path

import bsemu
from deploy.rehearsal.image import Image
from deploy.rehearsal.stack import Stack

DURATION = "duration=90min"


def rehearse(folder: Path) -> bool:
    image = Image(folder / "image", ["calls:local-pg", "calls:aa-vnet"])
    began_s = time.monotonic()
    with Stack(image, folder, {"BSEMU_OPTIONS": f"--set {DURATION}"}) as stack:
        stack.wait_for("bsemu_simulated_seconds_total > 0")
        print(f"{len(stack.containers)} services were running after {time.monotonic() - began_s:.0f} s")
        stack.wait_for("bsemu_simulated_seconds_total > 2400")
        (speed,) = stack.prometheus.query("rate(bsemu_simulated_seconds_total[1m])")
        print(f"speed: {float(speed['value'][1]):.1f} times real time")
        _show_memory(stack)
        station = stack.containers["station-1"]
        station.kill()
        station.start()
        stack.wait_for("bsemu_recoveries_total > 0 and bsemu_simulated_seconds_total > 4500")
        _show_memory(stack)
        stack.wait_to_end()
    compiling = [name for name, container in stack.containers.items() if "Compiling" in container.log()]
    print(f"services that had to compile: {', '.join(compiling) or 'none'}")
    digest = stack.results().digest
    local = bsemu.run("hotspot", overrides=[DURATION]).digest
    print(f"digest after a station was killed: {digest}\ndigest in one process:             {local}")
    return digest == local


def _show_memory(stack: Stack) -> None:
    sizes_mb = {name: container.pss_bytes() / 1e6 for name, container in stack.containers.items()}
    some = ", ".join(f"{name} {size:.0f}" for name, size in sizes_mb.items() if name.endswith("-1"))
    print(f"summed PSS: {sum(sizes_mb.values()):,.0f} MB ({some})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="bsemu-rehearsal-") as scratch:
        sys.exit(0 if rehearse(Path(scratch)) else 1)
