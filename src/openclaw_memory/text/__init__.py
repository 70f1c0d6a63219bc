"""Pure functions on text: Markdown, words, numbers, literals and secrets."""
