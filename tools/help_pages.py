"""`python tools/help_pages.py` rewrites each node's help page from its schema. A page's Notes section is kept."""

import tempfile
from pathlib import Path

from host import ROOT, import_host

PAGES = ROOT / "web" / "docs"
_NOTES = "\n## Notes\n"


def page(schema):
    def kind(socket):
        name = socket.get_io_type().removeprefix("IMCOMPLETE_").replace(",", " or ")
        name = "any number of MASK" if name.startswith("COMFY_AUTOGROW") else name
        default = getattr(socket, "default", None)
        return name if default in (None, "") else f"{name}, `{default}`"

    def listing(title, sockets):
        """A list: in ComfyUI's narrow side panel a table hides its last column."""
        rows = [f"- **`{socket.id}`** ({kind(socket)}): {socket.tooltip}" for socket in sockets]
        return [f"## {title}", "", *rows, ""] if rows else []

    lines = [f"# {schema.display_name}", "", schema.description, ""]
    lines += listing("Inputs", [each for each in schema.inputs if not each.advanced])
    lines += listing("Advanced inputs", [each for each in schema.inputs if each.advanced])
    lines += listing("Outputs", schema.outputs)
    path = PAGES / f"{schema.node_id}.md"
    stored = path.read_text(encoding="utf-8") if path.exists() else ""
    return "\n".join(lines) + "".join(stored.partition(_NOTES)[1:])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as base:
        for node in import_host(Path(base))("nodes.extension").NODES:
            own = node.GET_SCHEMA()
            (PAGES / f"{own.node_id}.md").write_text(page(own), encoding="utf-8")
