"""The one loop, with its oracles, pseudo-labels and audit."""
