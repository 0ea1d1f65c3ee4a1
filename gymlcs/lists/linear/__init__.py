"""Lists of linear rules: their weights, and how those are fitted, dropped and rounded."""
