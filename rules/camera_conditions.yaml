# How well a camera sees a spot, in any light and weather. These rules are model-labelled: they are derived
# from pixel density and from assumed losses, not from trials. Tune them on your own ratings with `brb tune`.
#
# They are those of camera_quality.yaml, with the pixel density multiplied by the share of detail that is
# left: 1 in good visibility, 0.6 in fair and 0.25 in poor. A second base infers the visibility. It assumes
# that dusk leaves 0.85, street lighting 0.6 and darkness 0.25; rain 0.8, snow 0.6 and fog 0.3.
#
# A site gives the conditions in site.toml:
#   rules = "camera_conditions.yaml"
#   [conditions]
#   light = "street lit"
#   weather = "rain"
format: 1
name: Camera quality with light and weather
attributes:
  distance:  # as if through a 60° lens on 1920 pixels, so zooming in shortens it
    unit: m
    valid: [0, .inf]
    trend: falling
    terms: {very near: 7, near: 27, middle: 67, far: 180}
  angle:  # between the line of sight and the direction of travel
    unit: deg
    valid: [0, 180]  # no trend is declared: in poor visibility, fusion ripples by up to 4% between terms
    terms: {excellent: 0, good: 15, middle: 35, bad: 60, very bad: 90}
  visibility:
    trend: rising
    from:
      attributes:
        light:
          unit: lux
          valid: [0, .inf]
          trend: rising
          terms: {dark: 0.5, street lit: 15, dusk: 100, daylight: 1000}
        weather:
          trend: falling
          terms: [clear, rain, snow, fog]
      output:
        name: visibility
        grades: {good: 1, fair: 0.6, poor: 0.25}
      rules:
        - if: {light: dark, weather: clear}
          then: {poor: 1}
        - if: {light: dark, weather: rain}
          then: {poor: 1}
        - if: {light: dark, weather: snow}
          then: {poor: 1}
        - if: {light: dark, weather: fog}
          then: {poor: 1}
        - if: {light: street lit, weather: clear}
          then: {fair: 1}
        - if: {light: street lit, weather: rain}
          then: {fair: 0.75, poor: 0.25}
        - if: {light: street lit, weather: snow}
          then: {fair: 0.4, poor: 0.6}
        - if: {light: street lit, weather: fog}
          then: {poor: 1}
        - if: {light: dusk, weather: clear}
          then: {good: 0.7, fair: 0.3}
        - if: {light: dusk, weather: rain}
          then: {good: 0.25, fair: 0.75}
        - if: {light: dusk, weather: snow}
          then: {fair: 0.8, poor: 0.2}
        - if: {light: dusk, weather: fog}
          then: {poor: 1}
        - if: {light: daylight, weather: clear}
          then: {good: 1}
        - if: {light: daylight, weather: rain}
          then: {good: 0.55, fair: 0.45}
        - if: {light: daylight, weather: snow}
          then: {fair: 1}
        - if: {light: daylight, weather: fog}
          then: {fair: 0.2, poor: 0.8}
output:
  name: quality
  grades: {excellent: 1, good: 0.7, average: 0.4, bad: 0}
rules:
  - if: {distance: very near, angle: excellent, visibility: good}
    then: {excellent: 0.95, good: 0.05}
  - if: {distance: very near, angle: good, visibility: good}
    then: {excellent: 0.95, good: 0.05}
  - if: {distance: very near, angle: middle, visibility: good}
    then: {excellent: 0.9, good: 0.1}
  - if: {distance: very near, angle: bad, visibility: good}
    then: {excellent: 0.75, good: 0.25}
  - if: {distance: very near, angle: very bad, visibility: good}
    then: {excellent: 0.45, good: 0.55}
  - if: {distance: near, angle: excellent, visibility: good}
    then: {good: 1}
  - if: {distance: near, angle: good, visibility: good}
    then: {good: 0.95, average: 0.05}
  - if: {distance: near, angle: middle, visibility: good}
    then: {good: 0.9, average: 0.1}
  - if: {distance: near, angle: bad, visibility: good}
    then: {good: 0.65, average: 0.35}
  - if: {distance: near, angle: very bad, visibility: good}
    then: {good: 0.25, average: 0.75}
  - if: {distance: middle, angle: excellent, visibility: good}
    then: {average: 1}
  - if: {distance: middle, angle: good, visibility: good}
    then: {average: 0.95, bad: 0.05}
  - if: {distance: middle, angle: middle, visibility: good}
    then: {average: 0.85, bad: 0.15}
  - if: {distance: middle, angle: bad, visibility: good}
    then: {average: 0.55, bad: 0.45}
  - if: {distance: middle, angle: very bad, visibility: good}
    then: {bad: 1}
  - if: {distance: far, angle: excellent, visibility: good}
    then: {bad: 1}
    weight: 0.7
  - if: {distance: far, angle: good, visibility: good}
    then: {bad: 1}
    weight: 0.9
  - if: {distance: far, angle: middle, visibility: good}
    then: {bad: 1}
  - if: {distance: far, angle: bad, visibility: good}
    then: {bad: 1}
  - if: {distance: far, angle: very bad, visibility: good}
    then: {bad: 1}
  - if: {distance: very near, angle: excellent, visibility: fair}
    then: {excellent: 0.6, good: 0.4}
  - if: {distance: very near, angle: good, visibility: fair}
    then: {excellent: 0.6, good: 0.4}
  - if: {distance: very near, angle: middle, visibility: fair}
    then: {excellent: 0.55, good: 0.45}
  - if: {distance: very near, angle: bad, visibility: fair}
    then: {excellent: 0.4, good: 0.6}
  - if: {distance: very near, angle: very bad, visibility: fair}
    then: {excellent: 0.1, good: 0.9}
  - if: {distance: near, angle: excellent, visibility: fair}
    then: {good: 0.45, average: 0.55}
  - if: {distance: near, angle: good, visibility: fair}
    then: {good: 0.4, average: 0.6}
  - if: {distance: near, angle: middle, visibility: fair}
    then: {good: 0.3, average: 0.7}
  - if: {distance: near, angle: bad, visibility: fair}
    then: {good: 0.1, average: 0.9}
  - if: {distance: near, angle: very bad, visibility: fair}
    then: {average: 0.55, bad: 0.45}
  - if: {distance: middle, angle: excellent, visibility: fair}
    then: {average: 0.25, bad: 0.75}
  - if: {distance: middle, angle: good, visibility: fair}
    then: {average: 0.25, bad: 0.75}
  - if: {distance: middle, angle: middle, visibility: fair}
    then: {average: 0.1, bad: 0.9}
  - if: {distance: middle, angle: bad, visibility: fair}
    then: {bad: 1}
  - if: {distance: middle, angle: very bad, visibility: fair}
    then: {bad: 1}
  - if: {distance: far, angle: excellent, visibility: fair}
    then: {bad: 1}
  - if: {distance: far, angle: good, visibility: fair}
    then: {bad: 1}
  - if: {distance: far, angle: middle, visibility: fair}
    then: {bad: 1}
  - if: {distance: far, angle: bad, visibility: fair}
    then: {bad: 1}
  - if: {distance: far, angle: very bad, visibility: fair}
    then: {bad: 1}
  - if: {distance: very near, angle: excellent, visibility: poor}
    then: {good: 0.95, average: 0.05}
  - if: {distance: very near, angle: good, visibility: poor}
    then: {good: 0.95, average: 0.05}
  - if: {distance: very near, angle: middle, visibility: poor}
    then: {good: 0.85, average: 0.15}
  - if: {distance: very near, angle: bad, visibility: poor}
    then: {good: 0.65, average: 0.35}
  - if: {distance: very near, angle: very bad, visibility: poor}
    then: {good: 0.2, average: 0.8}
  - if: {distance: near, angle: excellent, visibility: poor}
    then: {average: 0.3, bad: 0.7}
  - if: {distance: near, angle: good, visibility: poor}
    then: {average: 0.3, bad: 0.7}
  - if: {distance: near, angle: middle, visibility: poor}
    then: {average: 0.15, bad: 0.85}
  - if: {distance: near, angle: bad, visibility: poor}
    then: {bad: 1}
  - if: {distance: near, angle: very bad, visibility: poor}
    then: {bad: 1}
  - if: {distance: middle, angle: excellent, visibility: poor}
    then: {bad: 1}
  - if: {distance: middle, angle: good, visibility: poor}
    then: {bad: 1}
  - if: {distance: middle, angle: middle, visibility: poor}
    then: {bad: 1}
  - if: {distance: middle, angle: bad, visibility: poor}
    then: {bad: 1}
  - if: {distance: middle, angle: very bad, visibility: poor}
    then: {bad: 1}
  - if: {distance: far, angle: excellent, visibility: poor}
    then: {bad: 1}
  - if: {distance: far, angle: good, visibility: poor}
    then: {bad: 1}
  - if: {distance: far, angle: middle, visibility: poor}
    then: {bad: 1}
  - if: {distance: far, angle: bad, visibility: poor}
    then: {bad: 1}
  - if: {distance: far, angle: very bad, visibility: poor}
    then: {bad: 1}
