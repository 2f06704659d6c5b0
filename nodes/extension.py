"""The list of nodes that ComfyUI registers."""

from comfy_api.latest import ComfyExtension, io


class ImComplete(ComfyExtension):
    async def get_node_list(self) -> list[type[io.ComfyNode]]:
        return []
