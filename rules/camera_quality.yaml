# How well a camera sees a spot. These rules are model-labelled: they are derived from pixel density,
# not from trials with operators. Tune them on your own ratings with `brb tune`.
#
# Density is 1663 / distance px/m, times (1 + cos angle) / 2 for the part of a face or a number plate
# that a turned view loses. IEC 62676-4 asks for 25 px/m to detect, 62.5 to observe, 125 to recognise
# and 250 to identify. Those score 0.4, 0.7, 0.85 and 1, and 12.5 px/m scores 0. Each rule splits its
# belief between the two grades around its score, in steps of 0.05. Two far rules weigh less than 1, so
# that fusion's ripple between the angle's terms stays inside the 2% that a trend allows.
format: 1
name: Camera quality
attributes:
  distance:  # as if through a 60° lens on 1920 pixels, so zooming in shortens it
    unit: m
    valid: [0, .inf]
    trend: falling
    terms: {very near: 7, near: 27, middle: 67, far: 180}
  angle:  # between the line of sight and the direction of travel
    unit: deg
    valid: [0, 180]
    trend: falling
    terms: {excellent: 0, good: 15, middle: 35, bad: 60, very bad: 90}
output:
  name: quality
  grades: {excellent: 1, good: 0.7, average: 0.4, bad: 0}
rules:
  - if: {distance: very near, angle: excellent}
    then: {excellent: 0.95, good: 0.05}  # 238 px/m
  - if: {distance: very near, angle: good}
    then: {excellent: 0.95, good: 0.05}  # 234 px/m
  - if: {distance: very near, angle: middle}
    then: {excellent: 0.9, good: 0.1}  # 216 px/m
  - if: {distance: very near, angle: bad}
    then: {excellent: 0.75, good: 0.25}  # 178 px/m
  - if: {distance: very near, angle: very bad}
    then: {excellent: 0.45, good: 0.55}  # 119 px/m
  - if: {distance: near, angle: excellent}
    then: {good: 1}  # 62 px/m
  - if: {distance: near, angle: good}
    then: {good: 0.95, average: 0.05}  # 61 px/m
  - if: {distance: near, angle: middle}
    then: {good: 0.9, average: 0.1}  # 56 px/m
  - if: {distance: near, angle: bad}
    then: {good: 0.65, average: 0.35}  # 46 px/m
  - if: {distance: near, angle: very bad}
    then: {good: 0.25, average: 0.75}  # 31 px/m
  - if: {distance: middle, angle: excellent}
    then: {average: 1}  # 25 px/m
  - if: {distance: middle, angle: good}
    then: {average: 0.95, bad: 0.05}  # 24 px/m
  - if: {distance: middle, angle: middle}
    then: {average: 0.85, bad: 0.15}  # 23 px/m
  - if: {distance: middle, angle: bad}
    then: {average: 0.55, bad: 0.45}  # 19 px/m
  - if: {distance: middle, angle: very bad}
    then: {bad: 1}  # 12 px/m
  - if: {distance: far, angle: excellent}
    then: {bad: 1}  # 9 px/m
    weight: 0.7
  - if: {distance: far, angle: good}
    then: {bad: 1}  # 9 px/m
    weight: 0.9
  - if: {distance: far, angle: middle}
    then: {bad: 1}  # 8 px/m
  - if: {distance: far, angle: bad}
    then: {bad: 1}  # 7 px/m
  - if: {distance: far, angle: very bad}
    then: {bad: 1}  # 5 px/m
