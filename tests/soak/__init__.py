"""The soak: replication to every kind of target under faults. docs/soak.md has the method."""
