"""Find the passages of a folder of Markdown that bear on a question."""
