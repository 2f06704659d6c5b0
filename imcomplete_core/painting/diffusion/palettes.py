"""The palettes that segmentation ControlNets were trained on, indexed by our labels."""

import numpy as np

from ...vocabulary.classes import LABEL_COUNT, PALETTE

# ADE20K's colours, each with the COCO classes nearest to its own. Cutlery and the like have none, and stay black.
_ADE20K = {
    (120, 120, 120): (171, 175, 176, 177, 199),  # wall
    (180, 120, 120): (197, 151),  # building
    (6, 230, 230): (187,),  # sky
    (80, 50, 50): (118, 190),  # floor
    (4, 200, 3): (184,),  # tree
    (120, 120, 80): (186,),  # ceiling
    (140, 140, 140): (149, 147),  # road
    (204, 5, 255): (65,),  # bed
    (230, 230, 230): (181,),  # windowpane
    (4, 250, 7): (193,),  # grass
    (224, 5, 255): (188,),  # cabinet
    (235, 255, 7): (191, 144),  # sidewalk
    (150, 5, 61): (1,),  # person
    (120, 120, 70): (194, 125, 159),  # earth
    (8, 255, 51): (112,),  # door
    (255, 6, 82): (67, 189),  # table
    (143, 255, 140): (192,),  # mountain
    (204, 255, 4): (64,),  # plant
    (255, 51, 7): (109,),  # curtain
    (204, 70, 3): (62,),  # chair
    (0, 102, 200): (3,),  # car
    (61, 230, 250): (178,),  # water
    (11, 102, 255): (63,),  # sofa
    (255, 7, 71): (156,),  # shelf
    (255, 9, 224): (128,),  # house
    (9, 7, 230): (155,),  # sea
    (220, 220, 220): (133,),  # mirror
    (255, 9, 92): (200,),  # rug
    (112, 9, 255): (145,),  # field
    (255, 184, 6): (185, 138),  # fence
    (255, 41, 10): (198,),  # rock
    (0, 255, 20): (100,),  # box
    (255, 5, 153): (13, 92),  # signboard
    (235, 12, 255): (107,),  # counter
    (160, 150, 20): (154,),  # sand
    (0, 163, 255): (81,),  # sink
    (20, 255, 0): (82,),  # refrigerator
    (255, 224, 0): (161,),  # stairs
    (0, 235, 255): (141,),  # pillow
    (11, 200, 200): (148,),  # river
    (255, 82, 0): (95,),  # bridge
    (0, 61, 255): (180,),  # blind
    (0, 255, 133): (70,),  # toilet
    (255, 0, 0): (119,),  # flower
    (255, 163, 0): (84, 195),  # book
    (194, 255, 0): (15,),  # bench
    (0, 255, 173): (73, 74, 76),  # computer
    (173, 255, 0): (9,),  # boat
    (255, 0, 245): (6, 7),  # bus
    (255, 0, 102): (168,),  # towel
    (255, 173, 0): (130,),  # light
    (255, 0, 20): (8,),  # truck
    (0, 255, 61): (28,),  # awning
    (0, 255, 194): (72,),  # television
    (0, 255, 82): (5,),  # airplane
    (0, 112, 255): (32,),  # apparel
    (51, 0, 255): (11, 14),  # pole
    (0, 255, 10): (44,),  # bottle
    (255, 0, 31): (34, 35, 36, 38, 39, 40, 41, 42, 43, 88),  # plaything
    (112, 224, 255): (166,),  # tent
    (70, 184, 160): (27, 31, 33),  # bag
    (163, 0, 255): (4,),  # minibike
    (71, 255, 0): (79, 80),  # oven
    (255, 0, 163): (37,),  # ball
    (255, 204, 0): (52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 122, 196),  # food
    (255, 0, 235): (78,),  # microwave
    (255, 0, 122): (16, 17, 18, 19, 20, 21, 22, 23, 24, 25),  # animal
    (255, 245, 0): (2,),  # bicycle
    (20, 0, 255): (93,),  # blanket
    (0, 255, 204): (86,),  # vase
    (41, 0, 255): (10,),  # traffic light
    (0, 255, 184): (51,),  # plate
    (25, 194, 194): (46, 47),  # glass
    (102, 255, 0): (85,),  # clock
}
_BY_LABEL = {label: colour for colour, labels in _ADE20K.items() for label in labels}

PALETTES = {
    "ADE20K": np.array([_BY_LABEL.get(label, (0, 0, 0)) for label in range(LABEL_COUNT)], np.uint8),
    "COCO": np.array(PALETTE, np.uint8),
}
