"""Pure functions on text, one module for each idea. Look here before writing a pattern.

To compare texts start with `words`; `terms` makes what the index holds. `literals` and `addresses` find hosts, URLs
and paths. Before text is stored or shown, `secrets` masks it, and `markdown.one_line` and `fence` keep it only text.
"""
