"""Speed, measured beside other tools. `docs/performance.md` describes the method."""
