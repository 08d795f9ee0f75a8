"""The most valuable way to give each camera at most one target, and each target at most one camera.

These are shortest augmenting paths (Jonker and Volgenant 1987) on a sparse graph. SciPy's sparse solver
clears every column for each path, which took a third of a large tick.
"""

import heapq

import numpy as np

from brb.arrays import Floats, Ints
from brb.compiled import kernel

NO_PAIR = -1


def best_pairs(camera: Ints, target: Ints, value: Floats, camera_count: int) -> Ints:
    """Each camera's pair, or `NO_PAIR`. Pairs come sorted by camera, and one of no value is never chosen."""
    first_pair = np.searchsorted(camera, np.arange(camera_count + 1))
    return _augment_all(first_pair, target, value, int(target.max(initial=0)) + 1)


@kernel
def _augment_all(first_pair: Ints, target: Ints, value: Floats, target_count: int) -> Ints:
    """A slot is a target, or after those a camera's own idleness."""
    camera_count = len(first_pair) - 1
    slot_count = target_count + camera_count
    price, distance = np.zeros(slot_count), np.zeros(slot_count)
    chosen, own_slot = np.full(camera_count, NO_PAIR), np.full(camera_count, -1)
    owner, via_camera, via_pair = np.full(slot_count, -1), np.full(slot_count, -1), np.full(slot_count, -1)
    reached_in, settled_in = np.full(slot_count, -1), np.full(slot_count, -1)
    settled = np.empty(slot_count, dtype=np.int64)
    for newcomer in range(camera_count):
        queue = [(np.inf, False, 0)]
        camera, offset, settled_count, slot = newcomer, 0.0, 0, 0
        while camera >= 0:
            for pair in range(first_pair[camera], first_pair[camera + 1] + 1):
                is_idle = pair == first_pair[camera + 1]
                slot, gain = (target_count + camera, 0.0) if is_idle else (target[pair], value[pair])
                length = offset + price[slot] - gain
                is_shorter = reached_in[slot] != newcomer or length < distance[slot]
                if is_shorter and settled_in[slot] != newcomer and (is_idle or gain > 0):
                    reached_in[slot], distance[slot] = newcomer, length
                    via_camera[slot], via_pair[slot] = camera, NO_PAIR if is_idle else pair
                    heapq.heappush(queue, (length, owner[slot] >= 0, slot))
            slot = heapq.heappop(queue)[2]
            while settled_in[slot] == newcomer:
                slot = heapq.heappop(queue)[2]
            settled_in[slot], settled[settled_count] = newcomer, slot
            settled_count += 1
            camera = owner[slot]
            if camera >= 0:
                offset = distance[slot] + value[chosen[camera]] - price[slot]
        for passed in settled[:settled_count]:
            price[passed] += distance[slot] - distance[passed]
        while slot >= 0:
            camera = via_camera[slot]
            owner[slot], chosen[camera] = camera, via_pair[slot]
            own_slot[camera], slot = slot, own_slot[camera]
    return chosen
