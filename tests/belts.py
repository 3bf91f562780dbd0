"""Generated footage of items on a belt, whose places are known."""

import numpy as np
from PIL import Image
from scipy import ndimage

HEIGHT, WIDTH = 180, 320
ITEM = (70, 50)  # height, width


def item_picture(brightness=200):
    item = np.full(ITEM, float(brightness))
    item[12:24, 10:22] = item[12:24, 30:42] = item[46:54, 12:38] = 255 - brightness
    return item


def belt(count=4, speed=9, spacing=150, start=-60, texture=4.0, brightness=200, flicker=0.0, moving=False):
    """Gray frames, each with the (x, y) centres of its items. The first item's left edge is at `start`."""
    rng = np.random.default_rng(0)
    grain = ndimage.gaussian_filter(rng.normal(size=(HEIGHT, WIDTH)), 2, mode="wrap")
    ground, item = 110 + texture * grain / grain.std(), item_picture(brightness)
    for step in range((WIDTH - start + (count - 1) * spacing) // speed + 2):
        frame = np.roll(ground, step * speed * moving, axis=1)
        centres = []
        for index in range(count):
            left, top = start + step * speed - index * spacing, 40 + 15 * (index % 3)
            first, last = max(left, 0), min(left + ITEM[1], WIDTH)
            if first < last:
                frame[top : top + ITEM[0], first:last] = item[:, first - left : last - left]
            centres.append((left + ITEM[1] / 2, top + ITEM[0] / 2))
        frame = frame * (1 + flicker * np.sin(step / 2)) + rng.normal(0, 3, frame.shape)
        yield frame.clip(0, 255).astype(np.uint8), centres


def loose_belt(items, seed=0, speed=30):
    """Gray frames in which these pictures pass in two lanes, several at once, each at any angle."""
    rng = np.random.default_rng(seed)
    placed = []
    for index, item in enumerate(items):
        turned = Image.fromarray(item).convert("LA").rotate(rng.uniform(0, 360), Image.BICUBIC, expand=True)
        top = HEIGHT * (index % 2) + rng.integers(10, HEIGHT - 10 - turned.height)
        placed.append((turned, -WIDTH // 2 - 80 * index + rng.integers(20), top))
    for step in range((2 * WIDTH + 80 * len(items)) // speed):
        frame = Image.new("L", (WIDTH, 2 * HEIGHT), 110)
        for turned, left, top in placed:
            frame.paste(turned, (left + step * speed, top), turned)
        yield (frame + rng.normal(0, 2, (2 * HEIGHT, WIDTH))).clip(0, 255).astype(np.uint8)
