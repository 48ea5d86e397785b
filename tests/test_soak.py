"""A short round of the soak, and proof that its checks can fail."""

import pytest

from tests.soak.round import TARGETS, Round

# From PostgreSQL, with plain tables in the ODBC target.
SEED = 6
FAULTS = 12


def test_every_target_outlives_faults_and_a_tampered_one_is_found_out(tmp_path):
    with Round(SEED, tmp_path, len(TARGETS)) as played:
        played.play(FAULTS)
        assert not played.findings, "\n".join(played.findings)
        assert played.struck.total() >= FAULTS

        watch = played.watches["odbc"]
        watch.loosen(float("inf"))
        watch.reader.database.execute("""UPDATE "EKKO" SET "LIFNR" = 'other' WHERE "EBELN" = 'A'""")
        assert "EKKO lacks" in played.differences("odbc")[0]
        watch.agreed_at = {1, 2}
        with pytest.raises(AssertionError, match="ZITEMS lacks"):
            watch.look()
        watch.reader.database.execute('UPDATE "EKPO" SET "NETWR" = "NETWR" + 0.01 LIMIT 1')
        with pytest.raises(AssertionError, match="EKPO adds up to"):
            watch.look()
