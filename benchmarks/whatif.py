"""What `railpulse whatif` costs on a simulated day of 500 stations, with a crowd and three closures.

`python -m benchmarks.whatif`. Times are processor time, and include starting the command and reading the table.
"""

import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import pandas as pd

from streams.offline.simulator.city import STADIUM, City
from streams.offline.simulator.network_tables import write_network
from streams.offline.simulator.trips import city_day

STATIONS, TRIPS, DAY = 500, 5_000_000, date(2025, 3, 12)
STOPWATCH = Path(__file__).resolve().with_name("corners") / "stopwatch.py"


def write_inputs(folder: Path) -> None:
    city = City(STATIONS)
    write_network(city, TRIPS, folder / "network")
    _, origin, destination, entry_s, _ = city_day(city, DAY, "workday", 0, TRIPS).columns
    trips = pd.DataFrame(
        {
            "time": pd.Timestamp(DAY) + pd.to_timedelta(entry_s // 900 * 900, "s"),
            "origin": pd.Categorical.from_codes(origin, city.stations),
            "destination": pd.Categorical.from_codes(destination, city.stations),
        }
    )
    table = trips.groupby(list(trips), observed=True).size().reset_index(name="trips")
    table.to_csv(folder / "od.csv", index=False)
    print(f"{STATIONS} stations, {len(trips):,} trips in {len(table):,} rows")
    settings = [
        f'[[events]]\nstation = "{STADIUM}"\nentries = 20000\nstart = {DAY}T18:00:00\nend = {DAY}T18:30:00'
    ]
    for hour, route in enumerate(city.lines[:3], 8):
        first, second = (city.stations[at] for at in route[len(route) // 2 :][:2])
        span = f"start = {DAY}T{hour:02}:00:00\nend = {DAY}T{hour + 1:02}:30:00"
        settings.append(f'[[loads.closed]]\nfrom = "{first}"\nto = "{second}"\n{span}')
    (folder / "railpulse.toml").write_text("\n".join(settings))


def measure(folder: Path, *options: str) -> str:
    command = [str(Path(sys.executable).with_name("railpulse")), "whatif", "od.csv", "--network", "network"]
    command += ["--date", str(DAY), "--out", "out", *options]
    subprocess.run(
        [sys.executable, STOPWATCH, "cost", *command], cwd=folder, check=True, stdout=subprocess.DEVNULL
    )
    cpu_s, _, peak_gb = map(float, (folder / "cost").read_text().split())
    return f"{cpu_s:.1f} s, {peak_gb:.1f} GB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        write_inputs(Path(name))
        measure(Path(name), "--advise")  # compiles the loops
        print("whatif:", measure(Path(name)))
        print("whatif --advise:", measure(Path(name), "--advise"))
