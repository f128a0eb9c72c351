"""Learning that never stops, in a fixed memory. Read `plain` first."""
