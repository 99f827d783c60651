"""`ibjax demo`: the main job, on a built-in example."""

import itertools

import ibjax
from ibjax.cli import report
from ibjax.cli.curve import Plot
from ibjax.cli.options import Force
from ibjax.cli.output import say, working

TITLE = "X = the sum of two dice; Y = who wins; Z = the game"


def dice_games() -> ibjax.Joint:
    """Two dice are thrown, and one of three games decides whether you win."""
    games = {
        "the first die shows 5 or 6": lambda a, b: a >= 5,
        "neither die shows 1 or 2": lambda a, b: min(a, b) >= 3,
        "the dice differ by at most 1": lambda a, b: abs(a - b) <= 1,
    }
    throws = itertools.product(range(1, 7), range(1, 7), games)
    samples = [(a + b, games[game](a, b), game) for a, b, game in throws]
    return ibjax.count(*zip(*samples, strict=True))


def demo(plot: Plot = None, force: Force = False) -> None:
    """Trace a built-in example's curve, and cross-check it with an independent solver."""
    import jax

    if plot:
        report.check_plot(plot, force)
    say("Two dice are thrown. You may send a few bits about their sum, X, to a friend who knows")
    say("which of three games, Z, is being played, and who must guess whether you won, Y.")
    joint = dice_games()
    with working("Solving by fixed-point iteration"):
        solution = jax.device_get(ibjax.curve(joint, points=12))
    with working("Cross-checking by gradient ascent"):
        check = jax.device_get(ibjax.crosscheck(joint, solution.encoder, solution.lam))
    report.print_curve(
        report.records(report.scores(joint, solution) | {"agrees": check.agrees}), joint
    )
    report.print_groups(solution[len(solution.lam) // 2])
    say(
        f"Cross-check: gradient ascent agrees at {check.agrees.sum()} of {len(solution.lam)} λ; "
        f"the most that it gained is {max(check.gain.max(), 0):.1e} bits."
    )
    if plot:
        report.save_plot(solution, joint, TITLE, plot, force)
