"""Draws the tutorials' pictures into the current folder: python practice.py moths|boards|belt."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

CANVAS = 400  # pixels, on which a thing is drawn before it is turned and made smaller
BELT, CARD = (70, 72, 78), (215, 222, 215)
FAULTS = "missing", "scratched", "spotted"
rng = np.random.default_rng(0)


def moth() -> Image.Image:
    """No two have quite the same span, spots or shade."""
    half = Image.new("RGBA", (CANVAS, CANVAS))
    pen = ImageDraw.Draw(half)
    tip, spot = rng.normal((45, 105), 4), rng.normal((110, 155), 3)
    pen.ellipse((105, 205, 195, 310), (215, 160, rng.integers(40, 100)))
    pen.polygon([(195, 150), tuple(tip), (70, 215), (195, 215)], (rng.integers(150, 190), 85, 45))
    pen.circle(tuple(spot), rng.uniform(17, 22), (245, 240, 225))
    pen.ellipse((182, 130, 218, 295), (60, 40, 30))
    pen.circle((200, 115), 21, (110, 110, 130))
    return Image.alpha_composite(half, half.transpose(Image.Transpose.FLIP_LEFT_RIGHT))


def board(fault: str | None = None) -> Image.Image:
    thing = Image.new("RGBA", (CANVAS, CANVAS))
    pen = ImageDraw.Draw(thing)
    pen.rounded_rectangle((50, 90, 350, 310), 14, (40, 140, 85))
    pen.rectangle((75, 115, 165, 205), (25, 25, 30))
    pen.rectangle((270, 150, 330, 250), (215, 215, 220))
    for left in range(80, 250, 30):
        pen.rectangle((left, 255, left + 16, 288), (235, 195, 80))
    if fault != "missing":
        pen.circle((222, 150), 30, (30, 50, 150))
    if fault == "scratched":
        pen.line((150, 238, 245, 208), (190, 215, 190), 3)
    if fault == "spotted":
        pen.circle((300, 205), 7, (90, 60, 40))
    return thing


def posed(thing: Image.Image, side: float, angle: float) -> Image.Image:
    return thing.rotate(angle, Image.Resampling.BICUBIC).resize((round(side), round(side)))


def photograph(shape: tuple[int, int], ground: tuple[int, int, int], *things: tuple) -> Image.Image:
    """A noisy picture of things, each given with the x and y of its centre."""
    picture = Image.new("RGB", shape[::-1], ground)
    for thing, x, y in things:
        picture.paste(thing, (round(x - thing.width / 2), round(y - thing.height / 2)), thing)
    values = np.asarray(picture, np.float32) * rng.uniform(0.92, 1.04)
    values += 2 * rng.standard_normal((*shape, 1), np.float32)
    return Image.fromarray(values.clip(0, 255).astype(np.uint8))


def dropped(thing: Image.Image, side: int, ground: tuple[int, int, int]) -> Image.Image:
    """Near the middle of a square picture, at any angle."""
    thing = posed(thing, side * rng.uniform(0.9, 1.02), rng.uniform(0, 360))
    return photograph((side, side), ground, (thing, *side * rng.uniform(0.46, 0.54, 2)))


def save(path: str, picture: Image.Image) -> None:
    Path(path).parent.mkdir(exist_ok=True)
    picture.save(path, compress_level=1)


def moths() -> None:
    """moths/: 120 moths at any angle. The first is upright, to make it easy to mark."""
    save("moths/0.png", photograph((200, 200), CARD, (posed(moth(), 200, 0), 100, 100)))
    for number in range(1, 120):
        save(f"moths/{number}.png", dropped(moth(), 200, CARD))


def boards() -> None:
    """good/: 100 sound circuit boards. new/: five more, and three faulty ones."""
    sound = [f"good/{number}" for number in range(100)] + [f"new/{number}" for number in range(5)]
    for name, fault in (dict.fromkeys(sound) | {f"new/{fault}": fault for fault in FAULTS}).items():
        thing = posed(board(fault), 256, rng.normal(0, 2))
        save(f"{name}.png", photograph((256, 256), BELT, (thing, *rng.normal(128, 3, 2))))


def belt() -> None:
    """morning.mp4: 60 sound boards pass on a belt. afternoon.mp4: eight do, and the sixth lacks a part."""
    import av

    height, width, speed, spacing = 200, 480, 30, 210
    for name, faults in {"morning": [None] * 60, "afternoon": [None] * 5 + ["missing", None, None]}.items():
        items = [(posed(board(fault), 160, rng.normal(0, 6)), rng.uniform(92, 108)) for fault in faults]
        with av.open(f"{name}.mp4", "w") as video:
            stream = video.add_stream("libx264", 25, {"preset": "ultrafast"}, width=width, height=height)
            for lead in range(-spacing, width + spacing * len(items), speed):
                placed = [(item, lead - spacing * number, y) for number, (item, y) in enumerate(items)]
                video.mux(stream.encode(av.VideoFrame.from_image(photograph((height, width), BELT, *placed))))
            video.mux(stream.encode())


if __name__ == "__main__":
    sets = {draw.__name__: draw for draw in (moths, boards, belt)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=sets)
    draw = sets[parser.parse_args().set]
    draw()
    print(draw.__doc__)
