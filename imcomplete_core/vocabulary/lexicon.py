"""Everyday words for COCO's object classes."""

_EQUIVALENTS = {
    "person": "people, human, tourist, pedestrian, passerby, passersby, bystander, everyone, everybody",
    "bicycle": "bike, cycle",
    "car": "automobile",
    "motorcycle": "motorbike",
    "airplane": "plane, aeroplane, aircraft",
    "truck": "lorry",
    "traffic light": "traffic signal, stoplight",
    "fire hydrant": "hydrant",
    "bench": "park bench",
    "cow": "cattle",
    "backpack": "rucksack",
    "handbag": "purse, bag",
    "suitcase": "luggage",
    "skis": "ski",
    "sports ball": "ball",
    "tennis racket": "racket, racquet",
    "wine glass": "wineglass",
    "knife": "knives",
    "hot dog": "hotdog",
    "donut": "doughnut",
    "chair": "seat",
    "couch": "sofa, settee",
    "potted plant": "plant, houseplant",
    "dining table": "table",
    "tv": "screen",
    "laptop": "computer",
    "mouse": "mice",
    "cell phone": "phone, smartphone, cellphone, mobile phone",
    "oven": "stove, cooker",
    "sink": "basin",
    "refrigerator": "fridge",
    "teddy bear": "teddy",
}

_KINDS = {
    "person": "man, men, woman, women, child, children, boy, girl, kid, lady, guy, baby",
    "car": "taxi, cab, sedan, suv, jeep",
    "motorcycle": "moped, scooter",
    "airplane": "jet, airliner",
    "bus": "coach",
    "train": "tram, locomotive",
    "truck": "van, pickup",
    "boat": "ship, yacht, canoe, kayak, sailboat, ferry",
    "bird": "duck, goose, geese, pigeon, gull, seagull, swan, owl, parrot, crow, eagle, chicken, hen",
    "cat": "kitten",
    "dog": "puppy, labrador, retriever, terrier, poodle, husky, corgi",
    "horse": "pony, foal",
    "sheep": "lamb, ram",
    "cow": "bull, calf, calves, ox",
    "bear": "grizzly, panda",
    "umbrella": "parasol",
    "sports ball": "football, basketball, baseball",
    "wine glass": "goblet",
    "cup": "mug, glass, teacup",
    "sandwich": "burger, hamburger",
    "cake": "cupcake",
    "chair": "armchair, stool",
    "dining table": "desk",
    "tv": "monitor",
}

NARROWER = {word: name for name, words in _KINDS.items() for word in words.split(", ")}
"""Words for only some of a class, which the detector cannot tell from the rest."""

SYNONYMS = {word: name for name, words in _EQUIVALENTS.items() for word in words.split(", ")} | NARROWER
"""Words for things that are in a class, each with COCO's name for it."""

NOT_PLURALS = frozenset({"glasses"})

IRREGULAR_PLURALS = {"person": "people", "sheep": "sheep", "knife": "knives", "computer mouse": "computer mice"}
IRREGULAR_PLURALS |= {"skis": "pairs of skis", "scissors": "pairs of scissors", "broccoli": "pieces of broccoli"}
