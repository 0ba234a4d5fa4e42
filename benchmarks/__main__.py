import argparse
import platform

from benchmarks import components, features, many_agents, messages, whole_runs
from dtsa_mpi import doctor

SECTIONS = {
    "steps": messages.steps,
    "links": messages.links,
    "gtd": messages.gtd,
    "shapes": many_agents.shapes,
    "other-shapes": many_agents.other_shapes,
    "ranks": many_agents.ranks,
    "start": whole_runs.start,
    "million": whole_runs.million,
    "sweep": whole_runs.sweep,
    "checkpoints": whole_runs.checkpoints,
    "features": features.features,
    "tools": features.tools,
    "files": components.files,
    "graphs": components.graphs,
    "predictions": components.predictions,
}

parser = argparse.ArgumentParser(prog="benchmarks/run")
parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
chosen = parser.parse_args().sections or list(SECTIONS)
if unknown := set(chosen) - set(SECTIONS):
    parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
facts = doctor()
print(f"{platform.machine()}, {facts['cores']} cores, {facts['mpi_library']}")
for name in chosen:
    print(f"\n## {name}\n", flush=True)
    SECTIONS[name]()
