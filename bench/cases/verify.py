"""`spile verify` of an equal table, and the repair of a few thousand wrong rows, against the table's load."""

from functools import partial

from bench.databases import TABLE, Sink
from bench.measure import measure_pipeline
from bench.results import Result
from bench.subscriptions import DATABASES, subscription
from bench.testbed import Testbed
from bench.turns import Steps, take_rounds

TARGET_RATIO = 1.0
# Of a million rows, a thousand get a wrong value, and a thousand a wrong key, which makes one missing and one extra.
SCATTERED = """"EBELP" = '00010' AND "EBELN"::bigint % 250"""
DAMAGE = [
    f'UPDATE "{TABLE}" SET "MENGE" = "MENGE" + 1 WHERE {SCATTERED} = 0',
    f"""UPDATE "{TABLE}" SET "EBELP" = '99999' WHERE {SCATTERED} = 1""",
]


def run(testbed: Testbed) -> list[Result]:
    results = []
    for to in DATABASES:
        load, verify, repair = take_rounds(partial(_round, testbed, to), testbed.rows, testbed.runs)
        results += [verify.against(load, TARGET_RATIO), repair.against(load), load.against(load)]
    return results


def _round(testbed: Testbed, to: str) -> Steps:
    with subscription(testbed, testbed.sample, to) as spile:
        assert not isinstance(spile.target, Sink)
        testbed.settle(spile.source)
        yield f"Load, {to}", spile.load()
        testbed.settle(*spile.databases)
        # It fails if it finds a difference.
        yield f"Verify, {to}", measure_pipeline(spile.command("verify"))
        spile.target.execute(*DAMAGE)
        testbed.settle(*spile.databases)
        yield f"Verify and repair, {to}", measure_pipeline(spile.command("verify", "--repair"))
        spile.check()
