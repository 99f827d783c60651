"""Every number that the search was tuned by, with its reason.

`python -m experiments.ablation` changes each in turn, and docs/search.md has what that costs.
Work is counted in products of a dense table's cells, of which a core does about 3e10 a second.
"""

import dataclasses

import jax


@dataclasses.dataclass(frozen=True)
class Sampling:
    """How many rows of a tall table the search sees."""

    # On tables without structure, a quarter as many cost 1e-3 bit.
    rows: int = 16384
    # Hard steps over all the rows soon mend what a small sample gets wrong. So where every λ is
    # hard, it is this share of the rows, within these bounds.
    hard_share: float = 1 / 3
    hard_rows: tuple[int, int] = (1500, 4096)
    # Never fewer than this for each cell of the cluster table, or the sample would be overfitted.
    rows_per_cell: float = 2


@dataclasses.dataclass(frozen=True)
class Partitions:
    """Which tables get the starts that see structure, and how much work those may take."""

    # Below this temperature α(1−λ), encoders are so hard that a row holds itself in its cluster.
    hard: float = 2e-3
    # In a peaked table that is so at higher temperatures, up to this one.
    peaked_hard: float = 0.25
    # A table is peaked if its rows have under this share of their cells filled, and a cell is
    # filled if p(c|x) is over `faint` times p(c).
    peaked: float = 1 / 3
    faint: float = 0.01
    # From this many rows, and this many for each cluster, greedy merging is the slowest start.
    # If the table is not peaked it is tall: its hard optima differ by under 1e-3 bit.
    tall_rows: tuple[int, int] = (1024, 16)
    # With more labels than this, there can be more kinds of row than a walker's visit adds.
    many_labels: int = 16
    # Greedy merging takes rows² × columns logarithms: this many take a few seconds.
    merging_work: float = 4e8
    # At α = 1 it runs at every so many of the hard λ. Running at each finds no more, and is slow.
    merging_stride: int = 4
    # At α < 1 the chain is cut too, if merging at every λ takes under this share of that work.
    chain_share: float = 0.05
    # The work for moving rows from one start, and for the spectral start's products.
    moving_work: float = 1e9
    spectral_work: float = 2e9
    # Chains need many passes, since a boundary moves by a row in each.
    passes: tuple[int, int] = (3, 300)
    products: tuple[int, int] = (8, 3000)
    # Annealing needs rows to average over: this many for each cluster. With more than that for
    # each cell of the cluster table, a row's own pull is too weak to matter.
    annealing_rows: float = 4
    # It pays in a peaked table of over the first number of columns, and in any of over the second.
    annealing_columns: tuple[int, int] = (32, 256)


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Annealing:
    """Tuned on documents by words, for the relevance at λ = 1."""

    # The extra clusters of the first cooling, as a share. They catch topics that would be missed.
    spare: float = 0.2
    # Steps to cool, to merge the spare clusters away, to cool again, and to settle.
    steps: tuple[int, int, int, int] = (30, 6, 36, 8)
    # H(U|X) as a share of its most: where the first cooling starts and ends, and the second starts.
    entropies: tuple[float, float, float] = (0.7, 0.05, 0.5)
    # How strongly a row that fills a cluster by itself stays in it.
    loyalty: float = 0.3
    # β and the length of the first step. Both adapt within a few steps.
    start: tuple[float, float] = (5, 0.6)
    # A step is this much shorter after rows have turned back, and this much longer otherwise.
    damping: tuple[float, float] = (0.6, 1.15)
    # The most that log β falls and rises in a step. Rising faster freezes clusters too early.
    steering: tuple[float, float] = (0.3, 0.15)


@dataclasses.dataclass(frozen=True)
class Spectral:
    # Vectors beyond those wanted. Their eigenvalues tell the filter where to cut.
    spare_vectors: int = 4
    # The angle to the true subspace at which to stop. Later moves mend the rest.
    tolerance: float = 0.1
    # Candidates for each centre of k-means++, and Lloyd's steps after it.
    trials: int = 4
    lloyd_steps: int = 10
    # On a lattice k-means has local optima of its own. It runs up to so often, within this work.
    restarts: int = 12
    restart_work: float = 4e6


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Visit:
    """What a walker does at one λ. A visit is quick where clusters are crowded, else thorough."""

    # The clusters are crowded once this share of those allowed is in use.
    crowded: float = 0.95
    # A thorough visit adds this many clusters, which keeps its steps narrow.
    few_newcomers: int = 8
    # Seed rows are drawn by √p(x) times their misfit in nats, plus this, so that any can be.
    least_misfit: float = 1e-3
    # One walker's thorough visits add clusters of this mass in all, and softened. They disturb
    # nothing, and climb to optima that heavy, sharp ones miss.
    light_mass: float = 0.01
    # A quick visit moves all clusters toward the average by up to this, to free their rows. Every
    # visit does by the least, since a cluster that is wholly absent from a task could never enter.
    most_softening: float = 0.8
    least_softening: float = 1e-5
    # The chance that a quick visit takes its new clusters from a λ up to so many places away.
    borrowing: float = 0.6
    borrowing_reach: int = 2
    # Pruning reaches few of the ways to form hard clusters. So at α < 1 a quick visit starts afresh
    # with this chance.
    restarts: float = 0.4
    # A quick visit's steps before its first pruning, before its second, and after that. Pruning in
    # two rounds, with this share of the new clusters kept in the first, finds better optima.
    quick_steps: tuple[int, int, int] = (3, 5, 10)
    first_share: float = 0.4
    # A thorough visit's steps before it prunes.
    trial_steps: int = 20
    # Stages end early at this tolerance. A thorough visit's last settles to the second, since the
    # next λ starts from it.
    tolerance: float = 1e-3
    settled: float = 1e-4
    most_steps: int = 500
    # A gain under this many bits does not count as a find.
    least_gain: float = 2e-5


@dataclasses.dataclass(frozen=True)
class Walk:
    """How long the walkers go on."""

    # Their number is fixed, so that the answer is the same on any number of cores.
    walkers: int = 2
    accelerator_walkers: int = 12
    # They visit at most this many λ. Others start from the best of those.
    most_lams: int = 32
    # The visits in all are this, over √clusters, for each λ and for `extra_lams` more. With more
    # clusters, and with more rows than `many_rows`, the optima differ less.
    effort: float = 27
    extra_lams: int = 8
    many_rows: int = 2000
    # With at most two rows a cluster there are few optima, and the effort is this share.
    sparse_effort: float = 0.7
    # A few λ are searched for as long as a full grid would be, as far as this work a step allows.
    cheap_work: float = 5e7
    # Up to `few_lams` λ get companions at these multiples of β − 1, taken as at most
    # `most_excess`. Softer λ have fewer local optima, and lead out of those of harder ones.
    few_lams: int = 4
    companions: tuple[float, ...] = (0.25, 0.5, 2, 4)
    most_excess: float = 30
    # A walker stops after this many visits without a find, plus as many as led to its last.
    patience: int = 24
    # A survey has at least this many visits, however few the λ.
    least_survey: int = 6
    # That of a tall table at a hard λ alone has this many, unless a full grid would be cheap.
    tall_survey: int = 2
    # With more clusters than this, visits are so dear that the walkers share out the survey.
    many_clusters: int = 64
    # A quick visit adds a cluster for each so many rows, from 8 to 16.
    rows_per_newcomer: int = 8
    # Near a transition a new cluster looks harmful until it has settled. Up to this work a step, a
    # thorough visit can wait for that.
    patient_work: float = 1500
    # An annealed table of over this work a step is only surveyed. Quick visits would not beat that.
    heavy_work: float = 5e7


@dataclasses.dataclass(frozen=True)
class Settings:
    sampling: Sampling = Sampling()
    partitions: Partitions = Partitions()
    annealing: Annealing = Annealing()
    spectral: Spectral = Spectral()
    visit: Visit = Visit()
    walk: Walk = Walk()


SETTINGS = Settings()
