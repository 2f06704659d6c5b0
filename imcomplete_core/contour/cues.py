"""The structure and depth cues of an edit, completed inside its adjusted area. Training uses the same functions."""

import torch
from torch import Tensor

from ..networks.contour import Cues
from ..networks.pyramid import push_pull
from ..networks.structure import StructureNetwork
from .filters import diffuse, relative_total_variation


def visible_cues(photo: Tensor, adjusted: Tensor, inclusion: Tensor, depth: Tensor) -> Cues:
    """The five inputs with the adjusted area blank. No colour crosses an inclusion label, or leaves that area."""
    photo = photo * ~adjusted
    structure = relative_total_variation(photo, torch.where(adjusted, -1, inclusion))
    return Cues(photo, adjusted, inclusion, structure, depth * ~adjusted)


def reconstruct_background(cues: Cues, network: StructureNetwork) -> Tensor:
    """Structure and depth [B,4,H,W] as they would be with every edited object cut out whole."""
    cut = cues.adjusted | (cues.inclusion > 0)
    return network(cues.photo * ~cut, push_pull(cues.planes, ~cut), cut)


def complete_cues(cues: Cues, network: StructureNetwork, objects: int = 1, rounds: int | None = None) -> Cues:
    """Fill the shrunk area from the network, and each object's grown area by diffusion."""
    planes = torch.where(cues.adjusted & (cues.inclusion == 0), reconstruct_background(cues, network), cues.planes)
    for label in range(1, objects + 1):
        own = cues.inclusion == label
        planes = diffuse(planes, own & ~cues.adjusted, own & cues.adjusted, rounds)
    return cues._replace(structure=planes[:, :3], depth=planes[:, 3:])
