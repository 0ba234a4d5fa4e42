"""Builds the graphs W and V, and settles how many agents there are."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from dtsa_mpi import graphs
from dtsa_mpi.errors import InputError
from dtsa_mpi.experiment import Experiment
from dtsa_mpi.experiment.network import AgentName, Graph
from dtsa_mpi.graphs import Network
from dtsa_mpi.inputs.text import notice
from dtsa_mpi.problems.base import Draft
from dtsa_mpi.results.networks import Topology


class Recipe(NamedTuple):
    graphs: list[Any]
    weights: Any
    largest_component: bool
    radius: float | None

    @property
    def sized(self) -> bool:
        return any(graphs.has_size(graph, self.weights) for graph in self.graphs)


def _names_a_graph(settings: Graph) -> bool:
    return settings.graph is not None or not isinstance(settings.weights, str | None)


def with_defaults(settings: Graph) -> Graph:
    graph = settings.graph if _names_a_graph(settings) else graphs.DEFAULT_FAMILY
    return settings.changed(
        graph=graph, weights=graphs.DEFAULT_RULE if settings.weights is None else settings.weights
    )


def _recipe(settings: Graph) -> Recipe:
    full = with_defaults(settings)
    members = full.graph if isinstance(full.graph, list) else [full.graph]
    return Recipe(members, full.weights, full.largest_component, full.radius)


def _build(recipe: Recipe, label: str, size: int) -> list[Network]:
    networks: dict[int, Network] = {}
    order = sorted(
        range(len(recipe.graphs)),
        key=lambda i: not graphs.has_size(recipe.graphs[i], recipe.weights),
    )
    for turn in order:
        try:
            network = graphs.build_network(
                recipe.graphs[turn],
                recipe.weights,
                size=size,
                largest_component=recipe.largest_component,
                radius=recipe.radius,
            )
        except InputError as error:
            raise InputError(f"{label}: {error}") from None
        networks[turn], size = network, network.agents
        for note in network.notes:
            notice("%s: %s", label, note)
    return [networks[turn] for turn in sorted(networks)]


def build_networks(
    experiment: Experiment, draft: Draft, ranks: int | None
) -> dict[str, list[Network]]:
    W, V = experiment.W, experiment.V
    if draft.network:
        if any(side.graph is not None or side.weights is not None for side in (W, V)):
            raise InputError(
                f"in a {experiment.problem.kind} problem the data decides who talks to whom; "
                "remove graph and weights from [W] and [V]"
            )
        if experiment.agents not in (None, draft.network.agents):
            raise InputError(
                f"agents = {experiment.agents:,}, but the problem's data is for "
                f"{draft.network.agents:,}; leave agents out"
            )
        return {"W": [draft.network], "V": [draft.network]}
    recipes = {"W": _recipe(W)}
    if _names_a_graph(V):
        recipes["V"] = _recipe(V)
    elif V.weights is not None or V.radius is not None:
        own = {key: getattr(V, key) for key in ("weights", "radius") if getattr(V, key) is not None}
        recipes["V"] = recipes["W"]._replace(**own)
        if W.graph is None and _names_a_graph(W):
            raise InputError(
                "V has settings for a graph but none of its own, and W has only a matrix; set "
                "V.graph"
            )
    if draft.doubt and not fixes_agents(experiment, draft._replace(agents=None)):
        raise draft.doubt
    size, built = draft.agents or experiment.agents or ranks or graphs.DEFAULT_AGENTS, {}
    for label in sorted(recipes, key=lambda label: not recipes[label].sized):
        built[label] = _build(recipes[label], label, size)
        size = built[label][0].agents
    sizes = {f"{label} has {n.agents:,}": n.agents for label in recipes for n in built[label]}
    for source, count in (
        ("the problem's data is for", draft.agents),
        ("agents =", experiment.agents),
    ):
        if count:
            sizes[f"{source} {count:,}"] = count
    if len(set(sizes.values())) > 1:
        raise InputError(
            f"the number of agents differs: {', '.join(sizes)}; make them agree, or name a "
            'family without a size, such as "ring"'
        )
    everything = [network for label in recipes for network in built[label]]
    reference = next((network for network in everything if network.names), everything[0])
    aligned = {label: [graphs.align(reference, n) for n in built[label]] for label in recipes}
    return {"W": aligned["W"], "V": aligned.get("V", aligned["W"])}


def fixes_agents(experiment: Experiment, draft: Draft) -> bool:
    """Otherwise their number is that of the ranks."""
    sized = (_recipe(side).sized for side in (experiment.W, experiment.V))
    return bool(experiment.agents or draft.agents or any(sized))


def count_agents(experiment: Experiment) -> int:
    """With no more work than that takes, and so without solving for the fastest weights."""
    if experiment.agents:
        return experiment.agents
    if (draft := experiment.problem.load()).agents:
        return draft.agents
    sides = {"W": experiment.W, "V": experiment.V}
    plain = {k: s.changed(weights=None) for k, s in sides.items() if str(s.weights) == "fastest"}
    return build_networks(experiment.changed(**plain), draft, None)["W"][0].agents


def build_topologies(
    experiment: Experiment, draft: Draft, ranks: int | None
) -> dict[str, Topology]:
    networks = build_networks(experiment, draft, ranks)
    topologies: dict[str, Topology] = {}
    for label, members in networks.items():
        if topologies and members is networks["W"]:
            topologies[label] = topologies["W"]
        else:
            graphs.require_connected(members, label)
            topologies[label] = Topology(members, graphs.spectrum(members))
    return topologies


def find_agent(name: AgentName, names: Sequence[str] | None, agents: int, key: str) -> int:
    """An agent by its name in the graph file or, unless those names are numbers, by position."""
    if names and str(name) in names:
        return names.index(str(name))
    numbered = bool(names) and all(known.lstrip("-").isdecimal() for known in names or ())
    if isinstance(name, int) and 0 <= name < agents and not numbered:
        return name
    known = f"such as {', '.join(names[:4])}" if names else f"from 0 to {agents - 1}"
    raise InputError(f"{key} names {name!r}, which is no agent; use one {known}")
