"""Everything that touches the world: clock, terminal, disk and people."""
