"""The places that SPILE_FAULT can name, by the kind of work that passes them."""

SET_UP_POINTS = ["setup.recorded", "setup.installed"]
LOAD_POINTS = ["load.pinned", "load.chunk_written", "load.chunk_committed"]
DRAIN_POINTS = ["drain.read", "drain.queued", "drain.removed"]
REPAIR_POINTS = ["mend.recorded", "mend.installed", "repair.compared"]
APPLY_POINTS = ["apply.written", "apply.committed"]
