format: 1
name: microwave
initial: Start

states:
  Start: [unplugged]
  ShutEmpty: [door closed, empty, no time]
  OpenEmpty: [door open, empty, no time]
  OpenFood: [door open, food inside, no time]
  ShutFood: [door closed, food inside, no time]
  AwaitTime: [door closed, food inside, asking for a time]
  Ready: [door closed, food inside, time set]
  Cooking: [door closed, food inside, time set, started]
  OpenFoodT: [door open, food inside, time set]
  OpenEmptyT: [door open, empty, time set]
  ShutEmptyT: [door closed, empty, time set]

variables:
  power: [high, low]

use_cases:
  plug in:
    event: init
    pre: Start
    steps: [greet]
    post: ShutEmpty

  start cooking:
    event: start
    pre: Ready
    steps:
      - heater on
      - extended_by: turn the food
    post: Cooking
    variations:
      light: lamp on
    exceptions:
      not ready:
        pre:
          any_of: [ShutEmpty, OpenEmpty, OpenFood, ShutFood, AwaitTime, OpenFoodT, OpenEmptyT, ShutEmptyT]
        steps: [ignore]

  turn the food:
    when: turntable
    steps: [turntable on]

  stop heating:
    steps: [heater off]
    variations:
      turntable: turntable off

  open the door:
    event: open
    pre: ShutEmpty
    steps: [include: light up]
    post: OpenEmpty
    alternatives:
      with food: {pre: ShutFood, steps: [include: light up], post: OpenFood}
      when ready: {pre: Ready, steps: [include: light up], post: OpenFoodT}
      while cooking: {pre: Cooking, steps: [include: stop heating], post: OpenFoodT}
      with a time: {pre: ShutEmptyT, steps: [include: light up], post: OpenEmptyT}

  close the door:
    event: close
    pre: OpenEmpty
    steps: [include: go dark]
    post: ShutEmpty
    alternatives:
      with food: {pre: OpenFood, steps: [include: go dark], post: ShutFood}
      with food and a time: {pre: OpenFoodT, steps: [include: go dark], post: Ready}
      with a time: {pre: OpenEmptyT, steps: [include: go dark], post: ShutEmptyT}

  light up: {when: light, steps: [lamp on]}
  go dark: {when: light, steps: [lamp off]}

  insert food:
    event: insert
    pre: OpenEmpty
    post: OpenFood
    variations:
      weight == analog: show weight

  remove food:
    event: remove
    pre: OpenFood
    post: OpenEmpty
    alternatives:
      with a time: {pre: OpenFoodT, post: OpenEmptyT}

  ask for a time:
    event: press_time
    pre: ShutFood
    steps: [ask for time]
    post: AwaitTime

  enter the time:
    event: set_time
    pre: AwaitTime
    steps: [show time]
    post: Ready

  cancel:
    pre: Ready
    steps: [include: reset]
    post: ShutFood
    alternatives:
      while cooking:
        pre: Cooking
        steps: [include: stop heating, include: go dark]
        post: Ready
      door open: {pre: OpenEmptyT, steps: [include: reset], post: OpenEmpty}
      door closed: {pre: ShutEmptyT, steps: [include: reset], post: ShutEmpty}

  finish cooking:
    event: finish
    actor: timer
    pre: Cooking
    steps:
      - include: stop heating
      - include: go dark
      - say done
      - include: reset
    post: ShutFood
    variations:
      beeper: {after: 2, steps: [beep]}

  reset:
    steps:
      - clear time
      - set: {power: high}
    variations:
      hours == 12: show 12-hour clock
      hours == 24: show 24-hour clock

  choose the power:
    event: press_power
    when: power_level
    pre: Ready
    steps:
      - set: {power: low}
    alternatives:
      already low:
        if: power == low
        steps:
          - set: {power: high}
          - resume

  add a minute:
    event: add_minute
    when: minute_plus
    pre: Cooking
    steps: [show time]

  pick a recipe:
    event: pick_recipe
    when: recipe
    pre: ShutFood
    steps:
      - set: {power: low}
      - show time
    post: Ready
