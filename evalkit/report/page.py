"""The frame of an HTML page that needs no network."""

_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><title>evalkit {kind}</title>
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; color: #222; max-width: 66em; margin: 2em auto;
       padding: 0 1em }}
p, li {{ max-width: 48em }} h2 {{ margin-top: 1.8em }} img {{ max-width: 100% }}
table {{ border-collapse: collapse; font-size: 14px; margin: 1em 0 }}
th, td {{ padding: .3em .6em; text-align: right; border-bottom: 1px solid #ddd }}
th:first-child {{ text-align: left }} .output_subarea {{ overflow-x: auto }}
.words td, .words th {{ text-align: left }} .anchor-link {{ display: none }}
</style></head><body>{body}</body></html>
"""


def page(kind: str, body: str) -> str:
    return _PAGE.format(kind=kind, body=body)
