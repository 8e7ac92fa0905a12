"""This machine's processes, pipes and run files.

Keepers import these modules, so they use only the cheapest parts of the standard library: no `typing`, `re`,
`json` or `pathlib`.
"""
