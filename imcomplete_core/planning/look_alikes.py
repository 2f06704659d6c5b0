"""Classes that lend their outline to things outside COCO."""

_LOOK_ALIKES = {
    "person": (
        "statue, robot, astronaut, knight, wizard, witch, soldier, mannequin, scarecrow, ghost, "
        "angel, dancer, skier, surfer, player, rider, chef, king, queen, princess, pirate, alien, "
        "monkey, skeleton, zombie, hiker, warrior, elf"
    ),
    "car": "vehicle, tank, buggy",
    "airplane": "helicopter, spaceship, drone, glider, shark, dolphin, whale",
    "truck": "tractor, wagon, cart, caravan, ambulance, excavator",
    "boat": "raft, submarine, gondola, hammock",
    "fire hydrant": "bollard, gnome, snowman, cactus, traffic cone, pillar",
    "stop sign": "sign, shield, road sign",
    "parking meter": "mailbox, postbox, microphone",
    "bird": "dragon, penguin, bat, flamingo, rooster, peacock, fish",
    "cat": "rabbit, bunny, squirrel, rat, hamster, raccoon, frog",
    "dog": "wolf, fox, lion, tiger, leopard, cheetah",
    "horse": "deer, unicorn, donkey, camel, moose, reindeer, antelope, stag",
    "sheep": "goat, pig, llama, alpaca, hedgehog, turtle",
    "cow": "buffalo, bison, yak",
    "elephant": "mammoth, rhino, hippo",
    "bear": "gorilla, monster",
    "giraffe": "dinosaur, ostrich",
    "backpack": "sack, jacket, shirt",
    "umbrella": "mushroom, tent, parachute, jellyfish, hat",
    "handbag": "basket, kettle, teapot, watering can",
    "suitcase": "box, crate, chest, trunk, briefcase, gift, present, radio, camera, speaker, hay bale",
    "frisbee": "plate, disc, ufo, coin, puddle",
    "sports ball": "globe, moon, sun, planet, balloon, orb, sphere, bubble, egg, crystal ball",
    "kite": "butterfly, flag, leaf, star",
    "baseball bat": "stick, club, log, torch, telescope, flute",
    "tennis racket": "guitar, violin, banjo, pan, shovel",
    "bottle": "candle, rocket, lighthouse, tower, flask, potion, thermos, fire extinguisher",
    "wine glass": "lamp, trophy, candlestick, chalice, hourglass, fountain",
    "cup": "bucket, can, bin, barrel, drum, pot, coffee, tea, beer",
    "knife": "sword, dagger, feather",
    "spoon": "key, hammer, ladle",
    "bowl": "nest, bathtub, cauldron, soup, salad",
    "banana": "croissant, cucumber, snake",
    "apple": "pumpkin, tomato, peach, pear, onion, skull, helmet, heart, strawberry",
    "sandwich": "bread, loaf, rock, stone, boulder, pillow, cushion, shoe, boot",
    "orange": "lemon, lime, melon, watermelon, coconut",
    "broccoli": "tree, bush, shrub, cloud",
    "pizza": "pie, pancake, rug",
    "donut": "wheel, tyre, tire, ring, wreath, bagel, cookie",
    "cake": "cheese, stump, crown, muffin",
    "chair": "throne, wheelchair, easel",
    "potted plant": "flower, bouquet, rose, sunflower, fern, bonsai, palm, campfire, fire",
    "bed": "mattress, cot",
    "tv": "painting, picture, poster, mirror, window, frame, aquarium, billboard",
    "oven": "fireplace, piano, washing machine, house, cabin, hut, castle",
    "refrigerator": "door, wardrobe, cabinet, bookcase, bookshelf, building, vending machine",
    "book": "notebook, magazine, newspaper, letter, map",
    "clock": "watch, compass, gauge",
    "vase": "lantern, jar, jug, urn, pitcher, amphora, birdcage, bell, pineapple",
    "teddy bear": "doll, toy, plush, puppet",
    "toothbrush": "pen, pencil, brush, wand, broom",
}


LOOK_ALIKES = {word: name for name, words in _LOOK_ALIKES.items() for word in words.split(", ")}
"""Words for things that are in no class, each with the class whose outline is most like theirs."""
